#include "host/text/crashes.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "host/base/escape.h"
#include "host/base/signal_names.h"
#include "host/history/crashes.h"
#include "host/history/wait_kind.h"
#include "host/text/threads.h"
#include "host/wording/cells.h"

#define REGISTERS_IN_A_LINE 6
#define FRAMES_OF_AN_ABORT 14

/* `link` comes before the program's own function. */
static const struct {
	const char *name, *words, *link;
} causes[CRASH_CAUSE_COUNT] = {
	[CRASH_OTHER] = { "other", NULL, "in" },
	[CRASH_SENT] = { "sent", "a signal from another process", "while in" },
	[CRASH_NULL_POINTER] = { "null-pointer", "a null pointer", "in" },
	[CRASH_BAD_POINTER] = { "bad-pointer", "a pointer to where nothing is mapped", "in" },
	[CRASH_FORBIDDEN_ACCESS] = { "forbidden-access",
	                             "an access that is not allowed there, such as a write to a constant",
	                             "in" },
	[CRASH_NULL_CALL] = { "null-call", "a call through a null pointer", "from" },
	[CRASH_BAD_CALL] = { "bad-call", "a call through a bad pointer", "from" },
	[CRASH_BAD_JUMP] = { "bad-jump",
	                     "a return or jump to where there is no code, as after a smashed stack", "from" },
	[CRASH_NO_ADDRESS] = { "no-address",
	                       "a fault with no address, as from a wild pointer or a smashed stack", "in" },
	[CRASH_STACK_OVERFLOW] = { "stack-overflow", "a stack overflow", "in" },
	[CRASH_ABORT] = { "abort", "an abort", "called by" },
	[CRASH_ASSERTION] = { "assertion", "an abort for a failed assertion", "in" },
	[CRASH_EXCEPTION] = { "exception", "an abort for an uncaught C++ exception", "thrown in" },
	[CRASH_STACK_PROTECTOR] = { "stack-protector", "an abort for a smashed stack", "in" },
	[CRASH_BUFFER_CHECK] = { "buffer-check", "an abort for an overflow of a buffer", "in" },
	[CRASH_HEAP_CHECK] = { "heap-check", "an abort for a damaged heap or a bad free",
	                       "found in a call from" },
	[CRASH_DIVISION] = { "division", "a division by zero, or one that overflows", "in" },
	[CRASH_INSTRUCTION] = { "instruction",
	                        "an instruction that this CPU does not have, or a compiler's trap", "in" },
	[CRASH_TRAP] = { "trap", "a breakpoint, or a compiler's trap", "in" },
	[CRASH_MISALIGNED] = { "misaligned", "a misaligned access", "in" },
	[CRASH_MAPPED_FILE] = { "mapped-file",
	                        "an access to a part of a mapped file that is gone or cannot be read", "in" },
	[CRASH_SECCOMP] = { "seccomp", "a system call that seccomp forbids", "in" },
};

/* In a static program, only their names tell the runtime's frames from the program's. */
static const struct shared_stack *past_abort(const struct shared_stack *stack)
{
	static const char *const runtime[] = {
		"abort",      "__assert_fail", "__stack_chk_fail", "__stack_chk_fail_local",
		"__chk_fail", "__cxa_throw",   "__cxa_rethrow"
	};
	const struct shared_stack *past = stack;
	for (size_t depth = 0; stack->caller && depth < FRAMES_OF_AN_ABORT; depth++, stack = stack->caller)
		for (size_t i = 0; i < ARRAY_LEN(runtime); i++)
			if (!strcmp(stack->frame.location->function->name, runtime[i]))
				past = stack->caller;
	return past;
}

/* The innermost of the program's own functions, or NULL. */
static const char *culprit(const struct look *crash)
{
	const struct shared_stack *stack = user_frame(crash->threads.items[0].stack);
	if (stack->caller && !stack->frame.location->module && !stack->frame.location->function->has_symbol)
		stack = stack->caller;
	const struct shared_stack *innermost = stack;
	stack = own_frame(past_abort(stack));
	/* In a stripped static program, nothing tells where the C library's own frames end. */
	if (look_signal(crash) == SIGABRT && stack == innermost)
		return NULL;
	return stack->caller ? stack->frame.location->function->name : NULL;
}

/* "SIGSEGV at 0x28: a null pointer, in parse_header". It is not made harmless. */
static void explain(struct buffer *out, const struct look *crash)
{
	enum crash_cause cause = crash_cause_of(crash);
	uint64_t address;
	buffer_printf(out, "%s", look_signal(crash) ? signal_name(look_signal(crash)).text : "any signal");
	if (crash_fault_address(crash, &address))
		buffer_printf(out, " at 0x%" PRIx64, address);
	if (causes[cause].words)
		buffer_printf(out, ": %s", causes[cause].words);
	if (cause == CRASH_SENT)
		buffer_printf(out, ", pid %" PRIu64, crash->threads.items[0].facts.of[DUMP_SIGNAL_DETAIL]);
	if (culprit(crash))
		buffer_printf(out, ", %s %s", causes[cause].link, culprit(crash));
	if (thread_has(crash->threads.items, DUMP_HAD_NO_ROOM))
		buffer_printf(out, "; only counted, for lack of room or of access to the process");
}

static struct human_text time_of_day(uint64_t ns)
{
	struct human_text date = date_text(ns);
	return *date.text ? date : (struct human_text){ "an unknown time" };
}

static void describe_builds(struct buffer *out, const struct crash_group *group)
{
	vec_for_each(build, &group->builds) {
		char id[IDENTITY_TEXT_SIZE];
		if (!build->program)
			continue;
		buffer_printf(out, "  %" PRIu64 " in ", build->count);
		escape_text(out, build->program->path);
		buffer_printf(out, ", build %s\n",
		              build->program->identity.size ? identity_text(&build->program->identity, id)
		                                            : "unknown");
	}
}

static void describe_registers(struct buffer *out, const struct look *crash)
{
	const struct register_set *registers = &crash->threads.items[0].registers;
	size_t count = 0;
	for (size_t i = 0; crash->arch && i < crash->arch->registers->count; i++) {
		const struct arch_register *reg = &crash->arch->registers->registers[i];
		if (!register_present(registers, reg->perf_index))
			continue;
		if (count % REGISTERS_IN_A_LINE == 0)
			buffer_printf(out, count ? "\n              " : "    registers:");
		buffer_printf(out, " %s=0x%" PRIx64, reg->name, registers->values[reg->perf_index]);
		count++;
	}
	buffer_printf(out, "%s", count ? "\n" : "");
}

static void describe_group(struct buffer *out, const struct crash_group *group)
{
	const struct look *crash = group->latest;
	const struct seen_thread *thread = crash->threads.items;
	AUTO_BUFFER struct buffer words = { 0 };
	buffer_printf(&words, "%" PRIu64 " crash%s of %s, by ", group->count, group->count == 1 ? "" : "es",
	              crash->name);
	explain(&words, crash);
	escape_text(out, buffer_text(&words));
	if (group->count == 1)
		buffer_printf(out, "\n  At %s\n", time_of_day(group->last_time).text);
	else
		buffer_printf(out, "\n  First at %s, last at %s\n", time_of_day(group->first_time).text,
		              time_of_day(group->last_time).text);
	describe_builds(out, group);
	if (thread_has(thread, DUMP_HAD_NO_ROOM))
		return;
	buffer_printf(out, "  Thread ");
	escape_text(out, thread->name);
	buffer_printf(out, " %" PRIu32 " of process %" PRIu32 ": crashed\n", thread->tid, crash->pid);
	describe_frames(out, thread);
	describe_registers(out, crash);
	describe_threads(out, crash, 1);
}

void describe_crashes(struct buffer *out, const struct looks *looks)
{
	crash_group_list groups = crashes_group(looks);
	vec_for_each(group, &groups) {
		buffer_printf(out, "%s", group == groups.items ? "" : "\n");
		describe_group(out, group);
	}
	if (groups.count)
		describe_cut_looks(out, looks);
	else
		buffer_printf(out, "No crashes.\n");
	crash_groups_free(&groups);
}

static void write_builds(struct json *json, const struct crash_group *group)
{
	json_begin_array(json, "builds", JSON_LINES);
	vec_for_each(build, &group->builds) {
		char id[IDENTITY_TEXT_SIZE];
		if (!build->program)
			continue;
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "path", build->program->path);
		json_string(json, "id",
		            build->program->identity.size ? identity_text(&build->program->identity, id)
		                                          : NULL);
		json_uint(json, "count", build->count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_group(struct json *json, const struct crash_group *group)
{
	const struct look *crash = group->latest;
	bool is_only_counted = thread_has(crash->threads.items, DUMP_HAD_NO_ROOM);
	uint64_t address;
	AUTO_FREE char *address_text =
		crash_fault_address(crash, &address) ? must_asprintf("0x%" PRIx64, address) : NULL;
	AUTO_BUFFER struct buffer words = { 0 };
	explain(&words, crash);
	json_begin_object(json, NULL, JSON_LINES);
	json_string(json, "signal", look_signal(crash) ? signal_name(look_signal(crash)).text : NULL);
	json_uint(json, "count", group->count);
	json_string(json, "comm", crash->name);
	json_uint_or_null(json, "pid", !is_only_counted, crash->pid);
	json_int(json, "code", (int32_t)crash->threads.items[0].facts.of[DUMP_SIGNAL_CODE]);
	json_string(json, "fault_address", address_text);
	json_string(json, "cause", causes[crash_cause_of(crash)].name);
	json_string(json, "function", culprit(crash));
	json_string(json, "description", buffer_text(&words));
	json_seconds(json, "first_time", group->first_time);
	json_seconds(json, "last_time", group->last_time);
	write_builds(json, group);
	json_begin_array(json, "threads", JSON_LINES);
	if (!is_only_counted)
		write_threads(json, crash);
	json_end_array(json);
	json_end_object(json);
}

void describe_crashes_json(struct buffer *out, const struct looks *looks)
{
	crash_group_list groups = crashes_group(looks);
	struct json json = json_readable(out);
	json_begin_object(&json, NULL, JSON_LINES);
	json_uint(&json, "version", 1);
	json_begin_array(&json, "crashes", JSON_LINES);
	vec_for_each(group, &groups)
		write_group(&json, group);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
	crash_groups_free(&groups);
}
