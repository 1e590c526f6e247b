#include "host/text/cut_advice.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/text/runtime_advice.h"

static void advise_on_missing_file(struct buffer *out, const struct module *module, bool is_perfs)
{
	char wanted[IDENTITY_TEXT_SIZE], found[IDENTITY_TEXT_SIZE];
	if (!module)
		buffer_printf(out, "the pc is in no known mapping, as happens during an exec");
	else if (module->identity.kind == IDENTITY_NONE && is_perfs)
		buffer_printf(
			out,
			"perf listed no build id for it; record with --buildid-all or --buildid-mmap, or --sysroot can supply it, unverified");
	else if (module->identity.kind == IDENTITY_NONE)
		buffer_printf(out, "the board could not read the file; --sysroot can supply it, unverified");
	else if (identities_are_twins(&module->files.other_build, &module->identity))
		buffer_printf(
			out,
			"the sysroot's file has the right build id, but other code; give the one that ran");
	else if (module->files.other_build.kind != IDENTITY_NONE)
		buffer_printf(
			out,
			"build %s ran, but the sysroot has %s; give the right one with --sysroot or --debug-dir",
			identity_text(&module->identity, wanted),
			identity_text(&module->files.other_build, found));
	else
		buffer_printf(out, "the file was not found; give it with --sysroot or --debug-dir");
}

static void advise_on_size(struct buffer *out, uint32_t size, bool is_perfs)
{
	if (size >= MAX_STACK_SIZE)
		buffer_printf(out, "the stack is deeper than the %d bytes that the kernel can copy",
		              MAX_STACK_SIZE);
	else
		buffer_printf(out, "the stack is deeper than the %u bytes copied; try %s%u", size,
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

static void advise_on_return_probe(struct buffer *out, const struct overview *overview)
{
	buffer_printf(out, "a return probe had replaced the return address, and ");
	if (has_only_latency_probes(overview))
		buffer_printf(
			out,
			"the call was already under way when recording began, or its entry was lost; other calls are not affected");
	else
		buffer_printf(
			out,
			"the call's entry was not seen; sample without the probe, or use --latency, which mends all but the calls already under way when recording began");
}

static void advise_on_generated_code(struct buffer *out, const struct overview *overview,
                                     const struct stack_tally *tally)
{
	if (!tally_lacks_generated_names(tally)) {
		buffer_printf(
			out,
			"a frame pointer could have skipped a caller there, as when a function starts or ends");
		return;
	}
	buffer_printf(out, "that code was generated, and has no unwind tables; ");
	advise_on_runtimes(out, overview);
}

static void advise_on_builtins(struct buffer *out, const struct overview *overview)
{
	buffer_printf(out, "part of that file has no unwind tables, and only a perf map says which; ");
	advise_on_runtimes(out, overview);
}

static void advise(struct buffer *out, const struct overview *overview, const struct stack_tally *tally,
                   enum stack_end end, const struct module *module)
{
	static const char *const advice[STACK_END_COUNT] = {
		[CUT_STACK_UNREADABLE] =
			"the kernel's copy stopped early, at an unwritten local buffer, a page that a forked child has not touched yet, or the end of a sigaltstack; only the first can be helped, by writing to it",
		[CUT_WORD_ABSENT] =
			"a rule there needs a word that is no address; its CFI may be wrong, or --stack full may help",
		[CUT_NO_CFI] =
			"no usable unwind rule; give its debug file with --debug-dir, or build it with -fasynchronous-unwind-tables (in assembly code, with .cfi directives)",
		[CUT_SYSTEM_STACK] =
			"Go's runtime had left the goroutine's stack, for C code, a signal or work of its own, and a sample holds one stack; to see who calls C, record with -g --probe runtime.cgocall",
		[CUT_RED_ZONE] =
			"the code keeps part of its frame below the stack pointer, where the kernel does not copy; there is no remedy",
		[CUT_PRECISE_SAMPLE] =
			"the registers were taken later than the pc; record the event without :p or :P",
		[CUT_BAD_FRAME] =
			"a rule there gives an impossible caller; check the CFI of its assembly code",
	};
	bool is_perfs = overview->file.format && !strcmp(overview->file.format, "perf.data");
	bool blames_tables = end == CUT_NO_CFI || end == CUT_BAD_FRAME || end == CUT_WORD_ABSENT;
	if (end == CUT_NO_FILE)
		advise_on_missing_file(out, module, is_perfs);
	else if (module && module->kind == MODULE_UPROBES)
		buffer_printf(out, "the thread was in the kernel's code for a probe");
	else if (end == CUT_STACK_SIZE)
		advise_on_size(out, tally->cut_stack_size, is_perfs);
	else if (end == CUT_RETURN_PROBE)
		advise_on_return_probe(out, overview);
	else if (end == CUT_GENERATED_CODE)
		advise_on_generated_code(out, overview, tally);
	else if (blames_tables && module && module->path[0] == '[')
		buffer_printf(out, "that code is the kernel's, and has no unwind tables; there is no remedy");
	else if (blames_tables && needs_runtime_flag(module))
		advise_on_builtins(out, overview);
	else if (blames_tables && module && module->go_table)
		buffer_printf(
			out,
			"Go's table does not describe that place, which is usually assembly code; if it is cgo's C code, give the debug file with --debug-dir");
	else
		buffer_printf(out, "%s", advice[end]);
}

/* By name, since the one in a board's image may be of any build: "xagent", or "xagent-ARCH". */
static bool is_agent(const struct module *module)
{
	const char *name = module ? short_file_name(module->path) : "";
	return !strcmp(name, "xagent") ||
	       (!strncmp(name, "xagent-", strlen("xagent-")) && arch_by_name(name + strlen("xagent-")));
}

void describe_cut(struct buffer *out, const struct overview *overview, const struct stack_tally *tally,
                  enum stack_end end)
{
	struct blame blame = tally_blame(tally, end);
	bool in_agent = is_agent(blame.module);
	buffer_printf(out, "%s", cut_reason(end));
	if (blame.module && (end != CUT_STACK_SIZE || in_agent)) {
		buffer_printf(out, blame.is_alone ? ", in " : ", most often in ");
		escape_text(out, blame.module->path);
	}
	buffer_printf(out, ": ");
	if (in_agent)
		buffer_printf(out, "that is xanalyze's own agent, so those need no remedy%s",
		              blame.is_alone ? "" : ". In any other file: ");
	if (!in_agent || !blame.is_alone)
		advise(out, overview, tally, end, blame.module);
}
