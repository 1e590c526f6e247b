#include "host/wording/cut_advice.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/wording/runtime_advice.h"

/* Whole sentences, each after a blank. Reports show only `why`. */
struct explanation {
	struct buffer why, advice;
};

static void say(struct explanation *out, const char *why, const char *advice)
{
	buffer_printf(&out->why, " %s", why);
	if (advice)
		buffer_printf(&out->advice, " %s", advice);
}

/* The remedy is an option of the report itself, so reports show it too. */
static void explain_missing_file(struct buffer *why, const struct module *module, bool is_perfs)
{
	char wanted[IDENTITY_TEXT_SIZE], found[IDENTITY_TEXT_SIZE];
	if (!module)
		buffer_printf(why, " The pc is in no known mapping, as happens during an exec.");
	else if (module->identity.kind == IDENTITY_NONE && is_perfs)
		buffer_printf(why,
		              " perf listed no build id for it. Record with --buildid-all or --buildid-mmap."
		              " Or give it with --sysroot, unverified.");
	else if (module->identity.kind == IDENTITY_NONE)
		buffer_printf(why, " The board could not read the file. Give it with --sysroot, unverified.");
	else if (identities_are_twins(&module->files.other_build, &module->identity))
		buffer_printf(
			why,
			" The sysroot's file has the right build id, but other code. Give the one that ran.");
	else if (module->files.other_build.kind != IDENTITY_NONE)
		buffer_printf(
			why,
			" Build %s ran, but the sysroot has %s. Give the right one with --sysroot or --debug-dir.",
			identity_text(&module->identity, wanted),
			identity_text(&module->files.other_build, found));
	else
		buffer_printf(why, " Give the missing file with --sysroot or --debug-dir.");
}

static void explain_size(struct explanation *out, uint32_t size, bool is_perfs)
{
	if (size >= MAX_STACK_SIZE) {
		buffer_printf(&out->why, " The stack is deeper than the %d bytes that the kernel can copy.",
		              MAX_STACK_SIZE);
		return;
	}
	buffer_printf(&out->why, " The stack is deeper than the %u bytes copied.", size);
	buffer_printf(&out->advice, " Try %s%u.",
	              is_perfs ? "perf record --call-graph dwarf," : "--stack-size ",
	              MIN_OF(MAX_OF(2 * size, 32768U), (unsigned)MAX_STACK_SIZE));
}

/* A recording does not say which of its other probes are on returns, so any of them may be. */
static bool has_only_latency_probes(const struct overview *overview)
{
	bool has_any = false;
	vec_for_each(event, &overview->events) {
		const struct probe_meaning *meaning = event_meaning(*event);
		if (meaning && meaning->role == ROLE_PLAIN)
			return false;
		has_any |= meaning != NULL;
	}
	return has_any;
}

static void explain_return_probe(struct explanation *out, const struct overview *overview)
{
	const char *why = "A return probe had replaced the return address.";
	if (has_only_latency_probes(overview))
		say(out, why,
		    "The call was already under way when recording began, or its entry was lost. "
		    "Other calls are not affected.");
	else
		say(out, why,
		    "The call's entry was not seen. Sample without the probe, or use --latency. "
		    "That fixes all but the calls already under way when recording began.");
}

static void explain_runtime(struct explanation *out, const struct overview *overview, const char *why)
{
	say(out, why, "");
	advise_on_runtimes(&out->advice, overview);
	buffer_printf(&out->advice, ".");
}

static void explain(struct explanation *out, const struct overview *overview, const struct stack_tally *tally,
                    enum stack_end end, const struct module *module)
{
	static const struct {
		const char *why, *advice;
	} texts[STACK_END_COUNT] = {
		[CUT_STACK_UNREADABLE] = { "The kernel could not copy the whole stack.",
		                           "The copy stops at an unwritten local buffer. Write to the buffer to avoid that. "
		                           "It also stops at a page that a forked child has not touched yet, or the end of a sigaltstack. "
		                           "There is no remedy for those two." },
		[CUT_WORD_ABSENT] = { "An unwind rule needs a stack word that was not recorded.",
		                      "Only addresses are recorded, so --stack full may help. Or the unwind tables may be wrong." },
		[CUT_NO_CFI] = { "That code has no usable unwind tables.",
		                 "Give its debug file with --debug-dir. "
		                 "Or build it with -fasynchronous-unwind-tables (in assembly code, with .cfi directives)." },
		[CUT_SYSTEM_STACK] = { "Go's runtime had left the goroutine's stack.",
		                       "It does so for C code, for signals and for its own work. A sample holds only one stack. "
		                       "To see who calls C, record with -g --probe runtime.cgocall." },
		[CUT_RED_ZONE] = { "The code keeps part of its frame below the stack pointer.",
		                   "The kernel does not copy that part. There is no remedy." },
		[CUT_PRECISE_SAMPLE] = { "The registers were taken later than the pc.",
		                         "Record the event without :p or :P." },
		[CUT_BAD_FRAME] = { "An unwind rule gives an impossible caller.",
		                    "Check the .cfi directives of its assembly code." },
	};
	bool is_perfs = overview->file.format && !strcmp(overview->file.format, "perf.data");
	bool blames_tables = end == CUT_NO_CFI || end == CUT_BAD_FRAME || end == CUT_WORD_ABSENT;
	if (end == CUT_NO_FILE)
		explain_missing_file(&out->why, module, is_perfs);
	else if (module && module->kind == MODULE_UPROBES)
		say(out, "The thread was in the kernel's code for a probe.", NULL);
	else if (end == CUT_STACK_SIZE)
		explain_size(out, tally->cut_stack_size, is_perfs);
	else if (end == CUT_RETURN_PROBE)
		explain_return_probe(out, overview);
	else if (end == CUT_GENERATED_CODE && !tally_lacks_generated_names(tally))
		say(out, "A frame pointer could have skipped a caller there.",
		    "That happens when a function starts or ends.");
	else if (end == CUT_GENERATED_CODE)
		explain_runtime(out, overview, "That code was generated, and has no unwind tables.");
	else if (blames_tables && module && module->path[0] == '[')
		say(out, "That code is the kernel's, and has no unwind tables.", "There is no remedy.");
	else if (blames_tables && needs_runtime_flag(module))
		explain_runtime(out, overview,
		                "Part of that file has no unwind tables, and only a perf map says which.");
	else if (blames_tables && module && module->go_table)
		say(out, "Go's table does not describe that place.",
		    "It is usually assembly code. If it is cgo's C code, give the debug file with --debug-dir.");
	else
		say(out, texts[end].why, texts[end].advice);
}

/* By name, since the one in a board's image may be of any build: "xagent", or "xagent-ARCH". */
static bool is_agent(const struct module *module)
{
	const char *name = module ? short_file_name(module->path) : "";
	return !strcmp(name, "xagent") ||
	       (!strncmp(name, "xagent-", strlen("xagent-")) && arch_by_name(name + strlen("xagent-")));
}

bool describe_cut(struct buffer *out, const struct overview *overview, const struct stack_tally *tally,
                  enum stack_end end, bool with_advice)
{
	struct blame blame = tally_blame(tally, end);
	bool in_agent = is_agent(blame.module);
	if (blame.module && (end != CUT_STACK_SIZE || in_agent)) {
		buffer_printf(out, blame.is_alone ? "in " : "early, most often in ");
		escape_text(out, blame.module->path);
	} else {
		buffer_printf(out, "early");
	}
	buffer_printf(out, " (%s).", cut_reason(end));
	if (in_agent)
		buffer_printf(out, " That is xanalyze's own agent, and needs no fix.");
	if (in_agent && blame.is_alone)
		return false;
	struct explanation text = { 0 };
	explain(&text, overview, tally, end, blame.module);
	buffer_printf(out, "%s%s%s", in_agent ? " The rest stop in other files." : "", buffer_text(&text.why),
	              with_advice ? buffer_text(&text.advice) : "");
	bool left_out = !with_advice && text.advice.size;
	buffer_free(&text.why);
	buffer_free(&text.advice);
	return left_out;
}
