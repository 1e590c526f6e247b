#include "host/text/history_text.h"

#include <inttypes.h>

#include "host/base/escape.h"
#include "host/history/wait_kind.h"
#include "host/text/cells.h"
#include "host/text/header.h"
#include "host/text/quality.h"

#define MOST_FRAMES 5

void describe_thread(struct buffer *out, const char *comm, const struct history_thread *thread)
{
	escape_text(out, comm);
	if (thread)
		buffer_printf(out, " %" PRIu32, thread->tid);
}

void describe_place(struct buffer *out, const struct shared_stack *stack, bool with_library_call)
{
	const struct shared_stack *own = own_frame(stack), *call = user_frame(stack);
	while (call != own && call->caller && call->caller != own)
		call = call->caller;
	if (with_library_call && call != own && call->caller) {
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

void describe_waking(struct buffer *out, const struct waking *waking)
{
	static const char *const others[] = {
		[WAKE_UNKNOWN] = "its waker was not recorded",
		[WAKE_TIMER] = "woken by a timer",
		[WAKE_INTERRUPT] = "woken by an interrupt",
		[WAKE_SOFTIRQ] = "woken by a soft interrupt",
		[WAKE_NEVER] = "still waiting when the recording ended",
	};
	if (waking->source != WAKE_THREAD) {
		buffer_printf(out, "%s", others[waking->source]);
		return;
	}
	buffer_printf(out, "woken by ");
	describe_thread(out, waking->thread->name.comm, waking->thread);
	if (!waking->thread->spans.count) {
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

void describe_history(struct buffer *out, const struct history *history)
{
	const struct overview *overview = pipeline_overview(history->pipeline);
	buffer_printf(out, "# From ");
	describe_origin(out, overview);
	buffer_printf(out, ".\n");
	describe_damage(out, overview);
	describe_quality(out, "# ", overview, &overview->tally);
	if (lacks_of(history).switches)
		buffer_printf(
			out,
			"# Only time on the CPU is known; record with --off-cpu to see waits and their causes.\n");
}

void json_history(struct buffer *out, const struct history *history, const char *view)
{
	struct lacks lacks = lacks_of(history);
	buffer_printf(out, "{\n  \"version\": 1,\n  \"recording\": {");
	describe_samples_json(out, pipeline_overview(history->pipeline), NULL);
	buffer_printf(
		out, "},\n  \"view\": \"%s\",\n  \"has\": {\"switches\": %s, \"stacks\": %s, \"wakers\": %s}",
		view, json_bool(!lacks.switches), json_bool(!lacks.stacks), json_bool(!lacks.wakers));
}

void json_thread(struct buffer *out, const char *before, const char *comm,
                 const struct history_thread *thread)
{
	buffer_printf(out, "%s", before);
	json_after(out, "\"comm\": ", comm);
	if (thread)
		buffer_printf(out, ", \"pid\": %" PRIu32 ", \"tid\": %" PRIu32, thread->pid, thread->tid);
	else
		buffer_printf(out, ", \"pid\": null, \"tid\": null");
}

void json_stack(struct buffer *out, const char *before, const struct shared_stack *stack)
{
	const struct shared_stack *own = stack ? own_frame(stack) : NULL;
	const struct function *function = own && own->caller ? own->frame.location->function : NULL;
	buffer_printf(out, "%s", before);
	json_after(out, "\"function\": ", function ? function->name : NULL);
	json_after(out, ", \"dso\": ", function ? function->file : NULL);
	json_after(out, ", \"cut\": ", stack ? cut_reason(stack->ending.end) : NULL);
	buffer_printf(out, ", \"stack\": [");
	for (const struct shared_stack *node = stack; node && node->caller; node = node->caller)
		json_after(out, node == stack ? "" : ", ", node->frame.location->function->name);
	buffer_printf(out, "]");
}

void json_causes(struct buffer *out, const char *before, const struct causes *causes)
{
	buffer_printf(out, "%s[", before);
	vec_for_each(cause, &causes->list) {
		json_thread(out, cause == causes->list.items ? "\n      {" : ",\n      {", (*cause)->comm,
		            (*cause)->thread);
		buffer_printf(out, ", \"state\": \"%s\", \"ns\": %" PRIu64, span_state_name((*cause)->state),
		              (*cause)->ns);
		json_stack(out, ", ", (*cause)->stack);
		buffer_printf(out, "}");
	}
	buffer_printf(out, "]");
}
