#include "host/history/activity.h"

/* The time that is still to be divided, and the samples that it is divided among. */
struct running {
	uint64_t ns, samples;
	bool is_sampled;
};

static size_t samples_before(const struct history_thread *thread, uint64_t time)
{
	if (!time)
		return 0;
	return vec_count_up_to(&thread->samples, time, time - 1);
}

size_t samples_within(const struct history_thread *thread, struct interval interval, size_t *first)
{
	*first = samples_before(thread, interval.start);
	if (interval.end <= interval.start)
		return *first;
	return samples_before(thread, interval.end);
}

static struct running count_running(const struct history_thread *thread, const interval_list *intervals)
{
	struct running running = { 0 };
	struct interval part;
	vec_for_each(interval, intervals) {
		for_each_span_in(span, part, thread, *interval) {
			if (span->state != SPAN_RUNNING || span->met_sample_loss)
				continue;
			size_t first, past = samples_within(thread, part, &first);
			running.ns += interval_length(part);
			running.samples += past - first;
		}
	}
	running.is_sampled = running.samples;
	return running;
}

/* `running` is NULL where a sample stands for its period. */
static void share_samples(const struct history_thread *thread, struct interval interval,
                          struct running *running, struct share_sink sink)
{
	size_t first, past = samples_within(thread, interval, &first);
	for (size_t i = first; i < past && (!running || running->samples); i++) {
		const struct history_sample *sample = &thread->samples.items[i];
		uint64_t ns = sample->period;
		if (running) {
			ns = running->ns / running->samples--;
			running->ns -= ns;
		}
		sink.take(sink.context,
		          &(struct share){ thread, sample->kind->name, SPAN_RUNNING, sample->kind->stack,
		                           sample->time, ns, .cpu = sample->kind->cpu });
	}
}

static const struct shared_stack *stack_of_span(struct history *history, const struct span *span)
{
	if (span->state == SPAN_UNKNOWN)
		return history_stand_in(history, "[unknown: records lost]");
	if (span->state != SPAN_RUNNING)
		return span->stack;
	if (span->met_sample_loss)
		return history_stand_in(history, "[running: samples lost]");
	return history_stand_in(history, "[running: not sampled]");
}

void share_out(struct history *history, const struct history_thread *thread, const interval_list *intervals,
               struct share_sink sink)
{
	struct running running = count_running(thread, intervals);
	struct interval part;
	vec_for_each(interval, intervals) {
		if (!thread->input->has_switches)
			share_samples(thread, *interval, NULL, sink);
		for_each_span_in(span, part, thread, *interval) {
			if (span->state == SPAN_RUNNING && running.is_sampled && !span->met_sample_loss)
				share_samples(thread, part, &running, sink);
			else if (interval_length(part))
				sink.take(sink.context,
				          &(struct share){ thread, span->name, span->state,
				                           stack_of_span(history, span), part.start,
				                           interval_length(part), span, .cpu = span->cpu });
		}
	}
}
