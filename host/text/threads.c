#include "host/text/threads.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/base/human.h"
#include "host/history/wait_kind.h"
#include "host/syscall/names.h"
#include "host/wording/cut_advice.h"
#include "host/wording/history_text.h"

#define LONGEST_RECURSION 16 /* In frames. */
#define LEAST_REPEATS 3
#define MOST_NAMED_THREADS 8
#define FRAMES_OF_A_WAIT 6

static const char *state_name(const struct seen_thread *thread)
{
	switch (thread->facts.of[DUMP_STATE]) {
	case 0:
		return NULL;
	case 'R':
		return "running";
	case 'D':
		return "uninterruptible";
	case 'T':
	case 't':
		return "stopped";
	case 'Z':
	case 'X':
		return "ended";
	case 'I':
	case 'P':
		return "idle";
	default:
		return "sleeping";
	}
}

static const char *syscall_name(const struct look *look, const struct seen_thread *thread)
{
	uint64_t number = thread->facts.of[DUMP_SYSCALL];
	return number ? kernel_name(look->arch, NAME_OF_CALL, number - 1) : NULL;
}

/* Why a stack is less than a stop would have given, or NULL. */
static const char *shortfall(const struct seen_thread *thread)
{
	enum stack_end end = thread->stack->ending.end;
	bool lacks_registers = thread_has(thread, DUMP_WAS_LEFT_ALONE) ? end == CUT_WORD_ABSENT
	                                                               : !user_frame(thread->stack)->caller;
	if (thread_has(thread, DUMP_IS_FORBIDDEN))
		return "this user may not look at the process; log in as root, or use --sudo";
	if (lacks_registers && thread_has(thread, DUMP_IS_DEBUGGED))
		return "it is being debugged, so only /proc could be read";
	if (lacks_registers && thread_has(thread, DUMP_WAS_LEFT_ALONE))
		return "it could not be stopped without harm, so most of its registers are unknown";
	if (lacks_registers && thread->facts.of[DUMP_STATE] == 'R' && thread->facts.of[DUMP_PROGRAM_ADDRESS])
		return "it was running, and did not stop in time or could not be stopped";
	return NULL;
}

static void describe_name(struct buffer *out, const struct seen_thread *thread)
{
	escape_text(out, thread->name);
	buffer_printf(out, " %" PRIu32, thread->tid);
}

static void describe_frame(struct buffer *out, size_t number, const struct frame *frame)
{
	const struct location *location = frame->location;
	buffer_printf(out, "    #%-3zu ", number);
	if (location->module || location->function->has_symbol)
		escape_text(out, location->function->name);
	else
		buffer_printf(out, "[no code at 0x%" PRIx64 "]", frame->address);
	buffer_printf(out, "%s", location->inlined_into ? " (inlined)" : "");
	if (location->source.file && location->source.line) {
		buffer_printf(out, " at ");
		escape_text(out, short_file_name(location->source.file));
		buffer_printf(out, ":%u", location->source.line);
	} else if (location->module && location->function->has_symbol) {
		buffer_printf(out, " in ");
		escape_text(out, short_file_name(location->module->path));
	}
	buffer_printf(out, "\n");
}

/* How many more times the `length` frames from `first` on follow themselves. */
static size_t count_repeats(const frame_list *frames, size_t first, size_t length)
{
	size_t past = first + length;
	while (past < frames->count && frames->items[past].location == frames->items[past - length].location)
		past++;
	return (past - first) / length - 1;
}

static void describe_user_frames(struct buffer *out, const struct shared_stack *stack)
{
	frame_list frames = { 0 };
	for (; stack->caller; stack = stack->caller)
		vec_push(&frames, stack->frame);
	for (size_t i = 0; i < frames.count;) {
		size_t length = 1;
		while (length <= LONGEST_RECURSION && count_repeats(&frames, i, length) < LEAST_REPEATS)
			length++;
		size_t repeats = length <= LONGEST_RECURSION ? count_repeats(&frames, i, length) : 0;
		for (size_t past = i + (repeats ? length : 1); i < past; i++)
			describe_frame(out, i, &frames.items[i]);
		if (repeats)
			buffer_printf(out, "         ... the last %zu frame%s, %zu more times\n", length,
			              plural(length), repeats);
		i += repeats * length;
	}
	vec_free(&frames);
}

void describe_frames(struct buffer *out, const struct seen_thread *thread)
{
	const struct shared_stack *stack = thread->stack, *user = user_frame(stack);
	for (const struct shared_stack *node = stack; node != user; node = node->caller) {
		buffer_printf(out, "%s", node == stack ? "    kernel: " : " < ");
		escape_text(out, node->frame.location->function->name);
		buffer_printf(out, "%s", node->caller == user ? "\n" : "");
	}
	describe_user_frames(out, user);
	if (cut_reason(stack->ending.end))
		buffer_printf(out, "    [cut: %s]%s%s\n", cut_reason(stack->ending.end),
		              shortfall(thread) ? " " : "", shortfall(thread) ?: "");
	else if (shortfall(thread))
		buffer_printf(out, "    [no stack] %s\n", shortfall(thread));
}

static void describe_wait(struct buffer *out, const struct seen_thread *thread)
{
	if (thread->awaited == thread) {
		buffer_printf(out, "waits for a mutex that it holds itself");
		return;
	}
	buffer_printf(out, "%s",
	              thread_has(thread, DUMP_JOINS) ? "waits for the end of "
	                                             : "waits for a mutex held by ");
	describe_name(out, thread->awaited);
}

/* It may have ended with the mutex held, or be of another process. */
static bool awaits_stranger(const struct seen_thread *thread)
{
	return !thread->awaited && thread->facts.of[DUMP_AWAITED_TID] && !thread_has(thread, DUMP_JOINS) &&
	       stack_mentions(thread->stack, FRAMES_OF_A_WAIT, "mutex");
}

static void describe_state(struct buffer *out, const struct look *look, const struct seen_thread *thread)
{
	if (state_name(thread))
		buffer_printf(out, ": %s", state_name(thread));
	if (syscall_name(look, thread))
		buffer_printf(out, " in %s", syscall_name(look, thread));
	if (thread->awaited) {
		buffer_printf(out, ", and ");
		describe_wait(out, thread);
	} else if (awaits_stranger(thread)) {
		buffer_printf(out,
		              ", and waits for a mutex held by thread %" PRIu64 ", which is not among these",
		              thread->facts.of[DUMP_AWAITED_TID]);
	}
	buffer_printf(out, "\n");
}

static bool are_alike(const struct seen_thread *a, const struct seen_thread *b)
{
	return a->stack == b->stack && a->awaited == b->awaited && (a->awaited == a) == (b->awaited == b) &&
	       a->facts.of[DUMP_STATE] == b->facts.of[DUMP_STATE] &&
	       a->facts.of[DUMP_SYSCALL] == b->facts.of[DUMP_SYSCALL] &&
	       (!awaits_stranger(a) || a->facts.of[DUMP_AWAITED_TID] == b->facts.of[DUMP_AWAITED_TID]);
}

void describe_threads(struct buffer *out, const struct look *look, size_t first)
{
	const struct seen_thread *threads = look->threads.items;
	AUTO_FREE bool *is_shown = must_calloc(look->threads.count, sizeof(*is_shown));
	for (size_t i = first; i < look->threads.count; i++) {
		if (is_shown[i])
			continue;
		AUTO_BUFFER struct buffer names = { 0 };
		size_t count = 0;
		for (size_t j = i; j < look->threads.count; j++) {
			if (!are_alike(&threads[i], &threads[j]))
				continue;
			is_shown[j] = true;
			if (count && count <= MOST_NAMED_THREADS)
				buffer_printf(&names, count < MOST_NAMED_THREADS ? ", " : ", ...");
			if (count++ < MOST_NAMED_THREADS)
				describe_name(&names, &threads[j]);
		}
		if (count > 1)
			buffer_printf(out, "  %zu threads, %s", count, buffer_text(&names));
		else
			buffer_printf(out, "  Thread %s", buffer_text(&names));
		describe_state(out, look, &threads[i]);
		describe_frames(out, &threads[i]);
	}
}

static void describe_deadlock(struct buffer *out, const struct look *look, const struct seen_thread *thread)
{
	buffer_printf(out, "Deadlock in ");
	escape_text(out, look->name);
	buffer_printf(out, " %" PRIu32 ":\n", look->pid);
	for (size_t left = deadlock_length(look, thread); left--; thread = thread->awaited) {
		buffer_printf(out, "  ");
		describe_name(out, thread);
		buffer_printf(out, " ");
		describe_wait(out, thread);
		buffer_printf(out, ", in ");
		describe_place(out, thread->stack, false);
		buffer_printf(out, "\n");
	}
	buffer_printf(out, "\n");
}

void describe_cut_looks(struct buffer *out, const struct looks *looks)
{
	struct stack_tally tally = { 0 };
	vec_for_each(look, &looks->list)
		vec_for_each(thread, &look->threads)
			if (!shortfall(thread))
				tally_add(&tally, thread->stack->ending, 0);
	/* These two are what a smashed and an overflowed stack look like, and the crash's words say so. */
	tally.ends[CUT_BAD_FRAME] = tally.ends[CUT_STACK_SIZE] = 0;
	for (enum stack_end end = FIRST_CUT; end < STACK_END_COUNT; end++) {
		if (!tally.ends[end])
			continue;
		buffer_printf(out, "# %" PRIu64 " %s ", tally.ends[end],
		              tally.ends[end] == 1 ? "stack stops" : "stacks stop");
		describe_cut(out, looks->overview, &tally, end, true);
		buffer_printf(out, "\n");
	}
	tally_free(&tally);
}

void describe_looks(struct buffer *out, const struct looks *looks)
{
	vec_for_each(look, &looks->list)
		vec_for_each(thread, &look->threads)
			if (deadlock_length(look, thread))
				describe_deadlock(out, look, thread);
	vec_for_each(look, &looks->list) {
		buffer_printf(out, "%sProcess ", look == looks->list.items ? "" : "\n");
		escape_text(out, look->name);
		buffer_printf(out, " %" PRIu32 ", with %zu thread%s\n", look->pid, look->threads.count,
		              plural(look->threads.count));
		describe_threads(out, look, 0);
	}
	describe_cut_looks(out, looks);
}

static void write_frames(struct json *json, const struct shared_stack *stack)
{
	json_begin_array(json, "frames", JSON_LINES);
	for (; stack->caller; stack = stack->caller) {
		const struct location *location = stack->frame.location;
		AUTO_FREE char *offset =
			must_asprintf("0x%" PRIx64, location->offset + stack->frame.is_return_address);
		json_begin_object(json, NULL, JSON_INLINE);
		json_string(json, "function", location->function->name);
		json_string(json, "dso", location->function->file);
		json_string(json, "offset", location->function->is_kernel ? NULL : offset);
		json_string(json, "file", location->source.file);
		json_uint_or_null(json, "line", location->source.line != 0, location->source.line);
		json_bool(json, "is_inlined", location->inlined_into != NULL);
		json_bool(json, "is_kernel", location->function->is_kernel);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_registers(struct json *json, const struct look *look, const struct seen_thread *thread)
{
	json_begin_object(json, "registers", JSON_INLINE);
	for (size_t i = 0; look->arch && i < look->arch->registers->count; i++) {
		const struct arch_register *reg = &look->arch->registers->registers[i];
		AUTO_FREE char *value =
			must_asprintf("0x%" PRIx64, thread->registers.values[reg->perf_index]);
		if (register_present(&thread->registers, reg->perf_index))
			json_string(json, reg->name, value);
	}
	json_end_object(json);
}

/* 0 if it waits for no thread. */
static uint64_t awaited_tid(const struct seen_thread *thread)
{
	if (thread->awaited)
		return thread->awaited->tid;
	return awaits_stranger(thread) ? thread->facts.of[DUMP_AWAITED_TID] : 0;
}

void write_threads(struct json *json, const struct look *look)
{
	vec_for_each(thread, &look->threads) {
		bool joins = thread_has(thread, DUMP_JOINS);
		uint64_t awaited = awaited_tid(thread);
		json_begin_object(json, NULL, JSON_LINES);
		json_string(json, "comm", thread->name);
		json_uint(json, "pid", look->pid);
		json_uint(json, "tid", thread->tid);
		json_string(json, "state", state_name(thread));
		json_string(json, "syscall", syscall_name(look, thread));
		json_uint_or_null(json, "mutex_holder", awaited && !joins, awaited);
		json_uint_or_null(json, "joins", awaited && joins, awaited);
		json_uint(json, "stopped_ns", thread->facts.of[DUMP_STOPPED_NS]);
		json_string(json, "note", shortfall(thread));
		write_stack_members(json, thread->stack);
		write_frames(json, thread->stack);
		write_registers(json, look, thread);
		json_end_object(json);
	}
}

void describe_looks_json(struct buffer *out, const struct looks *looks)
{
	struct json json = json_readable(out);
	json_begin_object(&json, NULL, JSON_LINES);
	json_uint(&json, "version", 1);
	json_begin_array(&json, "deadlocks", JSON_LINES);
	vec_for_each(look, &looks->list) {
		vec_for_each(thread, &look->threads) {
			size_t length = deadlock_length(look, thread);
			if (!length)
				continue;
			json_begin_array(&json, NULL, JSON_INLINE);
			for (const struct seen_thread *member = thread; length--; member = member->awaited)
				json_uint(&json, NULL, member->tid);
			json_end_array(&json);
		}
	}
	json_end_array(&json);
	json_begin_array(&json, "threads", JSON_LINES);
	vec_for_each(look, &looks->list)
		write_threads(&json, look);
	json_end_array(&json);
	json_end_object(&json);
	json_finish(&json);
}
