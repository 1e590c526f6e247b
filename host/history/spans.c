#include "host/history/spans.h"

#include <string.h>

#include "host/history/span_list.h"
#include "host/history/wait_kind.h"

struct span_builder {
	struct history *history;
	struct span open; /* The last span, which is packed when it ends. */
	bool is_open;
	bool is_presumed; /* It rests on what /proc said as the recording began, and no switch has borne it
	                     out. */
	bool has_exited;
	bool is_blocked_at_end; /* As /proc said. */
	const struct shared_stack *leaving_stack;
	bool was_woken_early, was_preempted;
};

void spans_add_builder(struct history *history, struct history_thread *thread)
{
	thread->builder = must_calloc(1, sizeof(*thread->builder));
	thread->builder->history = history;
}

static struct span *open_span(struct history_thread *thread)
{
	return thread->builder->is_open ? &thread->builder->open : NULL;
}

static void close_span(struct history_thread *thread, uint64_t time)
{
	struct span_builder *builder = thread->builder;
	if (!builder->is_open)
		return;
	builder->is_open = false;
	builder->open.end = MAX_OF(builder->open.start, time);
	if (!thread->packed.count)
		thread->packed.start = builder->open.start;
	vec_push(&thread->packed, span_pack(builder->history, &builder->open));
}

/* Records from before the start, or out of order in a damaged file, take no time. */
static void next_span(struct history_thread *thread, enum span_state state, const struct shared_stack *stack,
                      uint64_t time)
{
	struct span_builder *builder = thread->builder;
	const struct span *last = open_span(thread);
	time = MAX_OF(time, last ? last->start : thread->input->start);
	uint32_t cpu = last ? last->cpu : UNKNOWN_CPU;
	close_span(thread, time);
	builder->open = (struct span){ time, time, state, .cpu = cpu, .name = thread->name, .stack = stack };
	builder->is_open = true;
	builder->is_presumed = false;
}

bool spans_have_begun(const struct history_thread *thread)
{
	return thread->packed.count || (thread->builder && thread->builder->is_open);
}

void spans_begin(struct history_thread *thread, enum span_state state, const struct shared_stack *stack,
                 uint64_t time)
{
	if (!spans_have_begun(thread))
		next_span(thread, state, stack, time);
}

static void take_state_from_proc(struct history_thread *thread, enum span_state state, uint64_t time)
{
	if (spans_have_begun(thread)) {
		thread->builder->is_blocked_at_end = state == SPAN_OTHER;
		return;
	}
	next_span(thread, state, NULL, time);
	thread->builder->open.was_under_way = thread->builder->is_presumed = true;
}

static void switch_out(struct history_thread *thread, enum span_state state, uint32_t cpu, uint64_t time)
{
	struct span_builder *builder = thread->builder;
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
	struct span_builder *builder = thread->builder;
	struct span *last = open_span(thread);
	if (last && builder->is_presumed) {
		if (last->state == SPAN_RUNNING)
			last->state = SPAN_RUNNABLE;
		else if (thread->input->has_wakers)
			last->was_woken_early = true;
	} else if (last && last->state == SPAN_RUNNING) {
		last->state = SPAN_UNKNOWN;
	} else if (last && last->state == SPAN_OTHER && builder->was_woken_early) {
		last->was_woken_early = true;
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
	if (thread->builder->has_exited)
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
	thread->builder->leaving_stack = stack;
}

/* If that span was under way at the start. It may be the open one. */
static void give_stack(struct history_thread *thread, size_t index, const struct shared_stack *stack)
{
	struct span *open = open_span(thread);
	if (index == thread->packed.count && open && open->was_under_way)
		open->stack = stack;
	if (index >= thread->packed.count || !thread->packed.items[index].kind->was_under_way)
		return;
	struct span span = span_unpack(&thread->packed, index);
	span.stack = stack;
	thread->packed.items[index] = span_pack(thread->builder->history, &span);
}

void spans_note_first_wait(struct history_thread *thread, const struct shared_stack *stack, uint64_t time)
{
	const struct packed_spans *ended = &thread->packed;
	const struct span *first = ended->count ? ended->items[0].kind : open_span(thread);
	if (!first || !first->was_under_way || first->state != SPAN_OTHER ||
	    (ended->count && ended->items[0].end < time))
		return;
	give_stack(thread, 0, stack);
	give_stack(thread, 1, stack); /* Its wait for a CPU. */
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
	if (!last)
		return;
	if (has_exited && last->state != SPAN_RUNNING)
		last->state = thread->builder->is_presumed ? SPAN_RUNNING : SPAN_UNKNOWN;
	if (last->state == SPAN_OTHER)
		last->waking.source = WAKE_NEVER;
	close_span(thread, time);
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
                             const struct span *span, bool is_last)
{
	struct interval interval = span_interval(span);
	bool may_have_exited = is_last && !thread->builder->has_exited;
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

/* Spans are settled in place, since a copy would double the peak of memory. */
struct rewriting {
	struct history *history;
	struct packed_spans *spans;
	size_t written, read;
};

static void write_span(struct rewriting *rewriting, const struct span *span)
{
	struct packed_spans *spans = rewriting->spans;
	if (rewriting->written == rewriting->read) {
		size_t gap = spans->count / 16 + 1;
		vec_reserve(spans, spans->count + gap);
		struct packed_span *unread = spans->items + rewriting->read;
		memmove(unread + gap, unread, (spans->count - rewriting->read) * sizeof(*unread));
		spans->count += gap;
		rewriting->read += gap;
	}
	spans->items[rewriting->written++] = span_pack(rewriting->history, span);
}

/* Only the parts of a run that a loss of samples covers are in doubt. */
static void write_running(struct rewriting *rewriting, struct span span)
{
	const interval_list *losses = &rewriting->history->losses.samples;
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
		write_span(rewriting, &span);
	}
}

static void settle_span(const struct history_thread *thread, struct span *span, bool is_last)
{
	struct history *history = thread->builder->history;
	/* An early wake-up stands only where the true one cannot have been lost. The wait is then all for a
	 * CPU. */
	if (span->was_woken_early)
		span->state = first_touching(&history->losses.samples, span_interval(span)) ? SPAN_UNKNOWN
		                                                                            : SPAN_RUNNABLE;
	span->was_woken_early = false;
	if (may_lack_records(&history->losses, thread, span, is_last))
		span->state = SPAN_UNKNOWN;
	if (span->state == SPAN_OTHER && span->stack)
		span->state = wait_kind(history, span->stack);
	if (span->state == SPAN_UNKNOWN)
		*span = (struct span){ span->start, span->end, SPAN_UNKNOWN, .cpu = UNKNOWN_CPU,
			               .name = span->name };
	else if (span->state != SPAN_RUNNING && !span->stack)
		span->stack = stand_in_for(history, thread, span);
}

void spans_settle(struct history_thread *thread)
{
	assert(!thread->builder->is_open);
	struct packed_spans *spans = &thread->packed;
	struct rewriting rewriting = { thread->builder->history, .spans = spans };
	for (uint64_t time = spans->start; rewriting.read < spans->count;) {
		struct span span = span_unpack(spans, rewriting.read++);
		span.start = time; /* The one before it may have been overwritten. */
		time = span.end;
		settle_span(thread, &span, rewriting.read == spans->count);
		if (span.state == SPAN_RUNNING)
			write_running(&rewriting, span);
		else if (span.start < span.end)
			write_span(&rewriting, &span);
	}
	spans->count = rewriting.written;
	spans_drop_builder(thread);
}

struct history_thread spans_take_past(struct history_thread *thread, uint64_t time)
{
	struct history_thread past = *thread;
	past.builder = must_memdup(thread->builder, sizeof(*thread->builder));
	close_span(&past, time);
	thread->packed = (struct packed_spans){ 0 };
	thread->samples = (typeof(thread->samples)){ 0 };
	struct span *open = open_span(thread);
	if (open) {
		open->start = open->end = MAX_OF(open->start, time);
		open->name = thread->name;
	}
	vec_for_each(sample, &past.samples)
		if (open && sample->time >= time)
			vec_push(&thread->samples, *sample);
	spans_settle(&past);
	return past;
}

void spans_drop_builder(struct history_thread *thread)
{
	free(pointer_take(&thread->builder));
}
