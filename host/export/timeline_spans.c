#include "host/export/timeline_spans.h"

#include "host/wording/history_text.h"

struct adder {
	struct timeline *timeline;
	frame_list frames;
};

static void number_stack(struct adder *adder, struct timeline_thread *thread,
                         const struct shared_stack *stack)
{
	struct map *numbers = &adder->timeline->span_stacks;
	if (!stack || map_get(numbers, key_of(thread), key_of(stack)))
		return;
	shared_stack_frames(stack, &adder->frames);
	uint32_t *number = map_get_or_new(numbers, key_of(thread), key_of(stack), sizeof(*number));
	*number = timeline_number_stack(thread, adder->frames.items, adder->frames.count, stack->ending.end);
}

static void add_span(struct adder *adder, const struct history_thread *source, const struct span *span,
                     struct interval part)
{
	const struct history_input *input = source->input;
	struct timeline_thread *thread =
		timeline_thread(adder->timeline, input->number, source->pid, source->tid, span->name.comm);
	struct span_run *last = thread->runs.count ? &thread->runs.items[thread->runs.count - 1] : NULL;
	/* In a damaged file, two threads of one id can overlap. */
	uint64_t start = MAX_OF(part.start - MIN_OF(part.start, input->start), last ? last->end : 0),
		 end = part.end - MIN_OF(part.end, input->start);
	if (start >= end)
		return;
	number_stack(adder, thread, span->stack);
	if (last && last->source == source && last->end == start)
		last->end = end;
	else
		vec_push(&thread->runs, (struct span_run){ source, start, end });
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
	vec_free(&adder.frames);
}

/* On the history's clock. */
static struct interval part_of_run(const struct span_run *run, struct interval elapsed)
{
	struct interval part = interval_overlap((struct interval){ run->start, run->end }, elapsed);
	uint64_t origin = run->source->input->start;
	return (struct interval){ origin + part.start, origin + part.end };
}

const struct timeline_span *span_reader_next(struct span_reader *reader)
{
	const struct timeline_thread *thread = reader->thread;
	const struct span *whole = reader->span.whole;
	if (whole && reader->span.end == thread->runs.items[reader->run].end) {
		reader->run++;
		whole = NULL;
	}
	if (reader->run == thread->runs.count) {
		reader->span.whole = NULL;
		return NULL;
	}
	const struct span_run *run = &thread->runs.items[reader->run];
	const struct interval all = part_of_run(run, (struct interval){ 0, UINT64_MAX });
	whole = whole ? span_after(run->source, whole) : span_at(run->source, all.start, &reader->room);
	assert(whole);
	const struct interval part = interval_overlap(span_interval(whole), all);
	bool next_run_touches = reader->run + 1 < thread->runs.count && run[1].start == run->end;
	const uint32_t *stack = map_get(&reader->timeline->span_stacks, key_of(thread), key_of(whole->stack));
	reader->span = (struct timeline_span){
		.whole = whole,
		.start = part.start - run->source->input->start,
		.end = part.end - run->source->input->start,
		.is_followed = part.end == whole->end && (part.end < all.end || next_run_touches),
		.stack = stack ? *stack : NO_STACK,
	};
	return &reader->span;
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
	for (size_t i = vec_count_up_to(&thread->runs, end, interval.start);
	     i < thread->runs.count && thread->runs.items[i].start < interval.end; i++) {
		const struct span_run *run = &thread->runs.items[i];
		struct interval within = part_of_run(run, interval), part;
		for_each_span_in(span, part, run->source, within) {
			if (span->state == SPAN_RUNNING)
				ns += interval_length(part);
		}
	}
	return ns;
}

const struct timeline_thread *shown_waker(const struct timeline *timeline,
                                          const struct timeline_thread *thread,
                                          const struct timeline_span *span)
{
	const struct waking *waking = &span->whole->waking;
	if (!span_state_is_blocked(span->whole->state) || waking->source != WAKE_THREAD || !span->is_followed)
		return NULL;
	const struct timeline_thread *waker =
		timeline_find_thread(timeline, thread->input, waking->thread->pid, waking->thread->tid);
	return waker && running_time(waker, (struct interval){ span->end, span->end + 1 }) ? waker : NULL;
}
