#include "host/page/flame_running.h"

#include "host/history/activity.h"

static bool is_divided_among_samples(const struct span *span)
{
	return span->state == SPAN_RUNNING && !span->met_sample_loss;
}

/* The wall weight already has the spans of a thread without any. */
static bool has_samples(const struct history_thread *thread, const interval_list *intervals)
{
	struct interval part;
	size_t first;
	vec_for_each(interval, intervals) {
		for_each_span_in(span, part, thread, *interval) {
			size_t past = samples_within(thread, part, &first);
			if (is_divided_among_samples(span) && past > first)
				return true;
		}
	}
	return false;
}

static void give_thread(const struct history_thread *thread, const interval_list *intervals,
                        struct resolved_sample sample, const struct consumer *view)
{
	struct interval part;
	struct error unused;
	vec_for_each(interval, intervals) {
		for_each_span_in(span, part, thread, *interval) {
			if (!is_divided_among_samples(span) || !span->name.passes || !interval_length(part))
				continue;
			const struct sample raw = { .pid = thread->pid, .tid = thread->tid };
			sample.raw = &raw;
			sample.board = thread->input->board;
			sample.comm = span->name.comm;
			sample.elapsed = part.start - MIN_OF(part.start, thread->input->start);
			sample.duration = interval_length(part);
			consumer_give_sample(view, &sample, &unused);
		}
	}
}

void give_running_spans(struct history *history, struct call_choice during, const struct event *event,
                        const struct consumer *view)
{
	const struct shared_stack *stack = history_stand_in(history, "[running: not sampled]");
	const struct resolved_sample sample = {
		.event = event, .frames = &stack->frame, .frame_count = 1, .end = stack->ending.end
	};
	vec_for_each(input, &history->inputs) {
		interval_list intervals = chosen_intervals(history, *input, during);
		vec_for_each(thread, &history->threads)
			if ((*thread)->input == *input && has_samples(*thread, &intervals))
				give_thread(*thread, &intervals, sample, view);
		vec_free(&intervals);
	}
}
