#include "host/export/timeline_spans.h"

#include "host/history/activity.h"
#include "host/text/history_text.h"

struct adder {
	struct timeline *timeline;
	struct map stacks; /* A stack's number, by thread and shared stack. */
	frame_list frames;
};

static uint32_t stack_number(struct adder *adder, struct timeline_thread *thread,
                             const struct shared_stack *stack)
{
	if (!stack)
		return NO_STACK;
	uint32_t *number = map_get(&adder->stacks, key_of(thread), key_of(stack));
	if (number)
		return *number;
	adder->frames.count = 0;
	for (const struct shared_stack *node = stack; node->caller; node = node->caller)
		vec_push(&adder->frames, node->frame);
	number = map_get_or_new(&adder->stacks, key_of(thread), key_of(stack), sizeof(*number));
	*number = timeline_number_stack(thread, adder->frames.items, adder->frames.count, stack->ending.end);
	return *number;
}

static void add_span(struct adder *adder, const struct history_thread *source, const struct span *span,
                     struct interval part)
{
	const struct history_input *input = source->input;
	struct timeline_thread *thread =
		timeline_thread(adder->timeline, input->number, source->pid, source->tid, span->name.comm);
	/* In a damaged file, two threads of one id can overlap. */
	uint64_t earliest = thread->spans.count ? thread->spans.items[thread->spans.count - 1].end : 0;
	uint64_t start = MAX_OF(part.start - MIN_OF(part.start, input->start), earliest),
		 end = part.end - MIN_OF(part.end, input->start);
	if (start < end)
		vec_push(&thread->spans, (struct timeline_span){ span, start, end, part.end == span->end,
		                                                 stack_number(adder, thread, span->stack) });
}

static void add_thread(struct adder *adder, const struct history_thread *source,
                       const interval_list *intervals)
{
	struct interval part;
	vec_for_each(interval, intervals) {
		for_each_span_in(span, part, source, *interval) {
			if (span->name.passes)
				add_span(adder, source, span, part);
		}
	}
	if (source->pid == source->tid)
		timeline_suggest_name(adder->timeline, source->input->number, source->pid, source->name.comm);
}

static void keep_marks_within(struct timeline_thread *thread, const interval_list *intervals, uint64_t origin)
{
	size_t kept = 0;
	vec_for_each(mark, &thread->marks) {
		uint64_t start = origin + mark->time;
		size_t next = vec_count_up_to(intervals, end, start);
		if (next < intervals->count && intervals->items[next].start <= start + mark->duration)
			thread->marks.items[kept++] = *mark;
		else
			free(mark->fields);
	}
	thread->marks.count = kept;
}

static void add_tracks(struct timeline *timeline, const struct history_input *input,
                       const interval_list *intervals)
{
	vec_for_each(lane, &input->cpus->lanes) {
		for (enum cpu_track_kind kind = 0; kind < CPU_TRACK_COUNT; kind++) {
			struct timeline_track track = { input, (*lane)->cpu, kind,
				                        cpu_track_of(input, *lane, kind, intervals) };
			if (track.items.count)
				vec_push(&timeline->tracks, track);
		}
	}
}

void timeline_add_history(struct timeline *timeline, const struct history *history, struct call_choice during)
{
	struct adder adder = { .timeline = timeline };
	vec_for_each(input, &history->inputs) {
		interval_list intervals = chosen_intervals(history, *input, during);
		vec_for_each(source, &history->threads)
			if ((*source)->input == *input)
				add_thread(&adder, *source, &intervals);
		vec_for_each(thread, &timeline->threads)
			if (during.function && (*thread)->input == (*input)->number)
				keep_marks_within(*thread, &intervals, (*input)->start);
		if ((*input)->cpus)
			add_tracks(timeline, *input, &intervals);
		vec_free(&intervals);
	}
	map_free_with_values(&adder.stacks);
	vec_free(&adder.frames);
}

void describe_span_place(struct buffer *out, const struct timeline_span *span)
{
	if (span->whole->stack)
		describe_place(out, span->whole->stack, true);
}

void describe_span_waker(struct buffer *out, const struct timeline_span *span)
{
	if (span_state_is_blocked(span->whole->state))
		describe_waking(out, &span->whole->waking);
}

uint64_t running_time(const struct timeline_thread *thread, struct interval interval)
{
	uint64_t ns = 0;
	for (size_t i = vec_count_up_to(&thread->spans, end, interval.start);
	     i < thread->spans.count && thread->spans.items[i].start < interval.end; i++) {
		const struct timeline_span *span = &thread->spans.items[i];
		if (span->whole->state == SPAN_RUNNING)
			ns += interval_length(
				interval_overlap((struct interval){ span->start, span->end }, interval));
	}
	return ns;
}

const struct timeline_thread *shown_waker(const struct timeline *timeline,
                                          const struct timeline_thread *thread,
                                          const struct timeline_span *span)
{
	const struct waking *waking = &span->whole->waking;
	bool goes_on = span + 1 < thread->spans.items + thread->spans.count && span[1].start == span->end;
	if (!span_state_is_blocked(span->whole->state) || waking->source != WAKE_THREAD ||
	    !span->has_its_end || !goes_on)
		return NULL;
	const struct timeline_thread *waker =
		timeline_find_thread(timeline, thread->input, waking->thread->pid, waking->thread->tid);
	return waker && running_time(waker, (struct interval){ span->end, span->end + 1 }) ? waker : NULL;
}
