#include "host/history/spans.h"

#include "host/history/wait_kind.h"

struct span_builder {
	bool is_open;     /* The last span has yet to end. */
	bool is_presumed; /* It rests on what /proc said as the recording began, and no switch has borne it
	                     out. */
	bool has_exited;
	bool is_blocked_at_end; /* As /proc said. */
	const struct shared_stack *leaving_stack;
	bool was_woken_early, was_preempted;
	VEC(size_t) woken_early; /* The waits that seem to have been over before they began. */
};

static struct span_builder *builder_of(struct history_thread *thread)
{
	if (!thread->builder)
		thread->builder = must_calloc(1, sizeof(*thread->builder));
	return thread->builder;
}

static struct span *open_span(struct history_thread *thread)
{
	return builder_of(thread)->is_open ? &thread->spans.items[thread->spans.count - 1] : NULL;
}

/* Records from before the start, or out of order in a damaged file, take no time. */
static void next_span(struct history_thread *thread, enum span_state state, const struct shared_stack *stack,
                      uint64_t time)
{
	struct span *last = open_span(thread);
	time = MAX_OF(time, last ? last->start : thread->input->start);
	if (last)
		last->end = time;
	uint32_t cpu = last ? last->cpu : UNKNOWN_CPU;
	vec_push(&thread->spans,
	         (struct span){ time, time, state, .cpu = cpu, .name = thread->name, .stack = stack });
	builder_of(thread)->is_open = true;
	thread->builder->is_presumed = false;
}

void spans_begin(struct history_thread *thread, enum span_state state, const struct shared_stack *stack,
                 uint64_t time)
{
	if (!thread->spans.count)
		next_span(thread, state, stack, time);
}

static void take_state_from_proc(struct history_thread *thread, enum span_state state, uint64_t time)
{
	if (thread->spans.count) {
		thread->builder->is_blocked_at_end = state == SPAN_OTHER;
		return;
	}
	next_span(thread, state, NULL, time);
	thread->spans.items[0].was_under_way = thread->builder->is_presumed = true;
}

static void switch_out(struct history_thread *thread, enum span_state state, uint32_t cpu, uint64_t time)
{
	struct span_builder *builder = builder_of(thread);
	struct span *last = open_span(thread);
	if (last && last->state != SPAN_RUNNING)
		last->state = builder->is_presumed ? SPAN_RUNNING : SPAN_UNKNOWN;
	if (last)
		last->cpu = cpu;
	next_span(thread, state, builder->leaving_stack, time);
	open_span(thread)->cpu = cpu;
	builder->was_preempted = state == SPAN_RUNNABLE;
	builder->leaving_stack = NULL;
}

/* A thread can be woken after it has resolved to wait, and before it has left the CPU. */
static void switch_in(struct history_thread *thread, uint32_t cpu, uint64_t time)
{
	struct span_builder *builder = builder_of(thread);
	struct span *last = open_span(thread);
	if (last && builder->is_presumed) {
		if (last->state == SPAN_RUNNING)
			last->state = SPAN_RUNNABLE;
		else if (thread->input->has_wakers)
			vec_push(&builder->woken_early, thread->spans.count - 1);
	} else if (last && last->state == SPAN_RUNNING) {
		last->state = SPAN_UNKNOWN;
	} else if (last && last->state == SPAN_OTHER && builder->was_woken_early) {
		vec_push(&builder->woken_early, thread->spans.count - 1);
	}
	/* A preempted thread queues where it was. A woken one is given a CPU, and most often stays there. */
	if (last && !builder->was_preempted)
		last->cpu = cpu;
	next_span(thread, SPAN_RUNNING, NULL, time);
	open_span(thread)->cpu = cpu;
	builder->leaving_stack = NULL;
	builder->was_woken_early = false;
}

void spans_switch(struct history_thread *thread, enum switch_kind kind, uint32_t cpu, uint64_t time)
{
	if (builder_of(thread)->has_exited)
		return;
	if (kind == SWITCH_IN)
		switch_in(thread, cpu, time);
	else if (kind == SWITCH_BLOCKED || kind == SWITCH_PREEMPTED)
		switch_out(thread, kind == SWITCH_BLOCKED ? SPAN_OTHER : SPAN_RUNNABLE, cpu, time);
	else
		take_state_from_proc(thread, kind == SWITCH_WAS_ACTIVE ? SPAN_RUNNING : SPAN_OTHER, time);
}

void spans_note_stack(struct history_thread *thread, const struct shared_stack *stack)
{
	builder_of(thread)->leaving_stack = stack;
}

void spans_note_first_wait(struct history_thread *thread, const struct shared_stack *stack, uint64_t time)
{
	struct span *first = thread->spans.items;
	if (!thread->spans.count || !first->was_under_way || first->state != SPAN_OTHER ||
	    (first != open_span(thread) && first->end < time))
		return;
	first->stack = stack;
	if (thread->spans.count > 1 && first[1].was_under_way)
		first[1].stack = stack;
}

void spans_wake(struct history_thread *thread, struct waking waking, uint64_t time)
{
	struct span *last = open_span(thread);
	if (!last || (last->state != SPAN_OTHER && !thread->builder->is_presumed)) {
		thread->builder->was_woken_early = last && last->state == SPAN_RUNNING;
		return;
	}
	bool was_under_way = last->was_under_way;
	last->state = SPAN_OTHER;
	last->waking = waking;
	next_span(thread, SPAN_RUNNABLE, last->stack, time);
	open_span(thread)->was_under_way = was_under_way;
}

void spans_end(struct history_thread *thread, uint64_t time, bool has_exited)
{
	struct span *last = open_span(thread);
	thread->builder->has_exited |= has_exited;
	thread->builder->is_open = false;
	if (!last)
		return;
	last->end = MAX_OF(last->start, time);
	if (has_exited && last->state != SPAN_RUNNING)
		last->state = thread->builder->is_presumed ? SPAN_RUNNING : SPAN_UNKNOWN;
	if (last->state == SPAN_OTHER)
		last->waking.source = WAKE_NEVER;
}

bool spans_have_ended(const struct history_thread *thread)
{
	return thread->builder && thread->builder->has_exited;
}

static const struct interval *first_touching(const interval_list *losses, struct interval interval)
{
	size_t before = 0;
	if (interval.start)
		before = vec_count_up_to(losses, end, interval.start - 1);
	if (before == losses->count || losses->items[before].start > interval.end)
		return NULL;
	return &losses->items[before];
}

static bool may_lack_records(const struct losses *losses, const struct history_thread *thread,
                             const struct span *span)
{
	struct interval interval = span_interval(span);
	bool may_have_exited =
		span == &thread->spans.items[thread->spans.count - 1] && !thread->builder->has_exited;
	/* Without its wake-up, nothing tells how much of a wait was for a CPU. */
	bool lacks_waking = span->state == SPAN_OTHER && thread->input->has_wakers &&
	                    (span->waking.source == WAKE_UNKNOWN ||
	                     (span->waking.source == WAKE_NEVER && !thread->builder->is_blocked_at_end));
	return first_touching(&losses->switches, interval) ||
	       (may_have_exited && first_touching(&losses->tasks, interval)) ||
	       (lacks_waking && first_touching(&losses->samples, interval));
}

static const struct shared_stack *stand_in_for(struct history *history, const struct history_thread *thread,
                                               const struct span *span)
{
	if (!thread->input->has_wait_stacks)
		return history_stand_in(history, "[stack not recorded]");
	if (span->was_under_way)
		return history_stand_in(history, "[waiting since before the recording]");
	return history_stand_in(history, "[stack lost]");
}

/* Only the parts of a run that a loss of samples covers are in doubt. */
static void push_running(struct history_thread *thread, const interval_list *losses, struct span span)
{
	for (uint64_t end = span.end; span.start < end; span.start = span.end) {
		const struct interval *loss =
			first_touching(losses, (struct interval){ span.start + 1, end - 1 });
		span.met_sample_loss = loss && loss->start <= span.start;
		if (!loss)
			span.end = end;
		else if (span.met_sample_loss)
			span.end = MIN_OF(loss->end, end);
		else
			span.end = loss->start;
		assert(span.end > span.start);
		vec_push(&thread->spans, span);
	}
}

/* An early wake-up stands only where the true one cannot have been lost. The wait is then all for a CPU. */
static void settle_early_wakings(const struct losses *losses, struct history_thread *thread)
{
	vec_for_each(index, &thread->builder->woken_early) {
		struct span *span = &thread->spans.items[*index];
		span->state =
			first_touching(&losses->samples, span_interval(span)) ? SPAN_UNKNOWN : SPAN_RUNNABLE;
	}
}

void spans_settle(struct history *history, struct history_thread *thread)
{
	builder_of(thread);
	settle_early_wakings(&history->losses, thread);
	vec_for_each(span, &thread->spans)
		if (may_lack_records(&history->losses, thread, span))
			span->state = SPAN_UNKNOWN;

	/* Only a loss of samples splits a span. Without one they are rewritten in place, which halves the
	 * peak. */
	typeof(thread->spans) built = thread->spans;
	bool is_in_place = !history->losses.samples.count;
	thread->spans.count = 0;
	if (!is_in_place)
		thread->spans = (typeof(thread->spans)){ 0 };
	vec_for_each(span, &built) {
		if (span->state == SPAN_OTHER && span->stack)
			span->state = wait_kind(span->stack);
		if (span->state == SPAN_UNKNOWN)
			*span = (struct span){ span->start, span->end, SPAN_UNKNOWN, .cpu = UNKNOWN_CPU,
				               .name = span->name };
		else if (span->state != SPAN_RUNNING && !span->stack)
			span->stack = stand_in_for(history, thread, span);
		if (span->state == SPAN_RUNNING)
			push_running(thread, &history->losses.samples, *span);
		else if (span->start < span->end)
			vec_push(&thread->spans, *span);
	}
	if (!is_in_place)
		vec_free(&built);
	spans_drop_builder(thread);
}

struct history_thread spans_take_past(struct history *history, struct history_thread *thread, uint64_t time)
{
	struct span *open = open_span(thread);
	struct history_thread past = *thread;
	past.builder = NULL;
	*builder_of(&past) = *thread->builder;
	thread->builder->woken_early = (typeof(thread->builder->woken_early)){ 0 };
	thread->spans = (typeof(thread->spans)){ 0 };
	thread->samples = (typeof(thread->samples)){ 0 };
	if (open) {
		open->end = MAX_OF(open->start, time);
		vec_push(&thread->spans, *open);
		thread->spans.items[0].start = open->end;
		thread->spans.items[0].name = thread->name;
	}
	vec_for_each(sample, &past.samples)
		if (open && sample->time >= time)
			vec_push(&thread->samples, *sample);
	spans_settle(history, &past);
	return past;
}

void spans_drop_builder(struct history_thread *thread)
{
	if (thread->builder)
		vec_free(&thread->builder->woken_early);
	free(pointer_take(&thread->builder));
}
