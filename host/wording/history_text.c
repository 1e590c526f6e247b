#include "host/wording/history_text.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/history/wait_kind.h"
#include "host/wording/cpu_users.h"
#include "host/wording/header.h"
#include "host/wording/quality.h"

#define MOST_FRAMES 5

void describe_thread(struct buffer *out, const char *comm, const struct history_thread *thread)
{
	escape_text(out, comm);
	if (thread)
		buffer_printf(out, " %" PRIu32, thread->tid);
}

void describe_place(struct buffer *out, const struct shared_stack *stack, bool with_library_call)
{
	const struct shared_stack *own = own_frame(stack), *call = library_call(stack);
	if (with_library_call && call) {
		escape_text(out, call->frame.location->function->name);
		buffer_printf(out, " < ");
	}
	if (!own->caller)
		buffer_printf(out, "[no stack]");
	for (size_t i = 0; own->caller && i < MOST_FRAMES; i++) {
		buffer_printf(out, "%s", i ? " < " : "");
		escape_text(out, own->frame.location->function->name);
		own = next_own_frame(own);
	}
	if (own->caller)
		buffer_printf(out, " < ...");
	else if (cut_reason(stack->ending.end))
		buffer_printf(out, " < [cut: %s]", cut_reason(stack->ending.end));
}

const char *span_state_doing(enum span_state state)
{
	static const char *const doings[SPAN_STATE_COUNT] = {
		[SPAN_RUNNING] = "running",         [SPAN_RUNNABLE] = "waiting for a CPU",
		[SPAN_LOCK] = "waiting for a lock", [SPAN_SLEEP] = "sleeping",
		[SPAN_IO] = "waiting for I/O",      [SPAN_OTHER] = "waiting",
		[SPAN_UNKNOWN] = "unknown",
	};
	return doings[state];
}

void describe_doing(struct buffer *out, enum span_state state, const struct shared_stack *stack)
{
	buffer_printf(out, "%s in ", span_state_doing(state));
	describe_place(out, stack, state != SPAN_RUNNING);
}

void describe_taker(struct buffer *out, const struct cause *cause)
{
	describe_cpu_user(out, cause->taking.taker, !cause->has_several_takers);
	if (cause->taking.host) {
		buffer_printf(out, " in ");
		describe_cpu_user(out, cause->taking.host, true);
	}
	if (cause->taker_stack) {
		buffer_printf(out, " in ");
		describe_place(out, cause->taker_stack, false);
	}
}

void describe_taking(struct buffer *out, const struct cause *cause)
{
	enum cpu_user_kind kind = cause->taking.taker->kind;
	if (kind == USER_IDLE) {
		buffer_printf(out, "waiting for a CPU that was idle");
		return;
	}
	buffer_printf(out, "%s by ", kind == USER_QUOTA ? "held back" : "kept off the CPU");
	describe_taker(out, cause);
	if (!cause->taking.inverted)
		return;
	buffer_printf(out, "; a priority inversion, as ");
	describe_cpu_user(out, cause->taking.inverted, true);
	buffer_printf(out, " waited for its lock");
}

void describe_waking(struct buffer *out, const struct waking *waking)
{
	static const char *const others[] = {
		[WAKE_UNKNOWN] = "its waker was not recorded",
		[WAKE_TIMER] = "woken by a timer",
		[WAKE_INTERRUPT] = "woken by an interrupt",
		[WAKE_SOFTIRQ] = "woken by a soft interrupt",
		[WAKE_NEVER] = "still waiting when the recording ended",
	};
	if (waking->interrupt) {
		buffer_printf(out, "woken by ");
		describe_cpu_user(out, waking->interrupt, false);
		return;
	}
	if (waking->source != WAKE_THREAD) {
		buffer_printf(out, "%s", others[waking->source]);
		return;
	}
	buffer_printf(out, "woken by ");
	describe_thread(out, waking->thread->name.comm, waking->thread);
	if (!thread_has_spans(waking->thread)) {
		buffer_printf(out, ", which was not watched");
	} else if (user_frame(waking->stack)->caller) {
		buffer_printf(out, " in ");
		describe_place(out, waking->stack, true);
	}
}

const char *wake_source_name(enum wake_source source)
{
	static const char *const names[] = {
		[WAKE_UNKNOWN] = "unknown",     [WAKE_THREAD] = "thread",   [WAKE_TIMER] = "timer",
		[WAKE_INTERRUPT] = "interrupt", [WAKE_SOFTIRQ] = "softirq", [WAKE_NEVER] = "never",
	};
	return names[source];
}

struct lacks {
	bool switches, stacks, wakers;
};

static struct lacks lacks_of(const struct history *history)
{
	struct lacks lacks = { 0 };
	vec_for_each(input, &history->inputs) {
		lacks.switches |= !(*input)->has_switches;
		lacks.stacks |= !(*input)->has_wait_stacks;
		lacks.wakers |= !(*input)->has_wakers;
	}
	return lacks;
}

bool require_switches(const struct history *history, const char *option, struct error *err)
{
	return !lacks_of(history).switches ||
	       error_set(err, "%s needs a recording made with --off-cpu", option);
}

void describe_history(struct buffer *out, const struct overview *overview, const struct history *history)
{
	buffer_printf(out, "# From ");
	describe_origin(out, overview);
	buffer_printf(out, ".\n");
	describe_damage(out, overview);
	describe_quality(out, "# ", overview, &overview->tally);
	if (lacks_of(history).switches)
		buffer_printf(
			out,
			"# Only time on the CPU is known. Record with --off-cpu to see waits and their causes.\n");
}

void begin_history_object(struct json *json, const struct overview *overview, const struct history *history,
                          const char *view)
{
	struct lacks lacks = lacks_of(history);
	begin_view_object(json, overview, NULL);
	json_string(json, "view", view);
	json_begin_object(json, "has", JSON_INLINE);
	json_bool(json, "switches", !lacks.switches);
	json_bool(json, "stacks", !lacks.stacks);
	json_bool(json, "wakers", !lacks.wakers);
	json_end_object(json);
}

void write_thread_members(struct json *json, const char *comm, const struct history_thread *thread)
{
	json_string(json, "comm", comm);
	if (thread) {
		json_uint(json, "pid", thread->pid);
		json_uint(json, "tid", thread->tid);
	} else {
		json_null(json, "pid");
		json_null(json, "tid");
	}
}

void write_stack_members(struct json *json, const struct shared_stack *stack)
{
	const struct shared_stack *own = stack ? own_frame(stack) : NULL;
	if (own && own->caller) {
		json_string(json, "function", own->frame.location->function->name);
		json_string(json, "dso", own->frame.location->function->file);
	} else {
		json_null(json, "function");
		json_null(json, "dso");
	}
	json_string(json, "cut", stack ? cut_reason(stack->ending.end) : NULL);
	json_begin_array(json, "stack", JSON_INLINE);
	for (const struct shared_stack *node = stack; node && node->caller; node = node->caller)
		json_string(json, NULL, node->frame.location->function->name);
	json_end_array(json);
}

static void write_taking(struct json *json, const struct cause *cause)
{
	const struct taking *taking = &cause->taking;
	if (!taking->taker)
		return;
	json_begin_object(json, "taken_by", JSON_INLINE);
	write_cpu_user_members(json, taking->taker, !cause->has_several_takers);
	write_stack_members(json, cause->taker_stack);
	json_end_object(json);
	if (!taking->inverted)
		return;
	json_begin_object(json, "inverted", JSON_INLINE);
	write_cpu_user_members(json, taking->inverted, true);
	json_end_object(json);
}

void write_waking(struct json *json, const char *key, const struct waking *waking, bool with_ids)
{
	json_begin_object(json, key, JSON_INLINE);
	json_string(json, "source", wake_source_name(waking->source));
	json_string(json, "interrupt", waking->interrupt ? waking->interrupt->name : NULL);
	write_thread_members(json, waking->thread ? waking->thread->name.comm : NULL,
	                     with_ids ? waking->thread : NULL);
	write_stack_members(json, waking->thread ? waking->stack : NULL);
	json_end_object(json);
}

void write_causes(struct json *json, const char *key, const struct causes *causes)
{
	json_begin_array(json, key, JSON_HANGING);
	vec_for_each(cause, &causes->list) {
		json_begin_object(json, NULL, JSON_INLINE);
		write_thread_members(json, (*cause)->comm, (*cause)->thread);
		json_string(json, "state", span_state_name((*cause)->state));
		json_uint(json, "ns", (*cause)->ns);
		write_stack_members(json, (*cause)->stack);
		write_taking(json, *cause);
		json_end_object(json);
	}
	json_end_array(json);
}
