#include "host/history/takers.h"

#include <string.h>

#include "host/history/throttling.h"

/* Every run meets a few interrupts, our own timer among them. Below this they are part of the run. */
#define LEAST_INTERRUPTED_PERCENT 20

struct taken_time {
	const struct history_thread *thread;
	struct share_sink sink;
	uint64_t running, interrupted; /* What is still to be shared out. */
};

static void give(const struct taken_time *taken, const struct span *span, uint32_t cpu,
                 const struct shared_stack *stack, struct interval part, struct taking taking)
{
	if (interval_length(part))
		taken->sink.take(taken->sink.context,
		                 &(struct share){ taken->thread, span->name, SPAN_RUNNABLE, stack, part.start,
		                                  interval_length(part), span, cpu, taking });
}

static struct taking taking_in(const struct cpu_slice *slice, const struct cpu_user *waiter)
{
	if (slice->interrupt) {
		bool is_hosted = slice->interrupt->kind == USER_SOFTIRQ && serves_interrupts(slice->thread);
		return (struct taking){ slice->interrupt, is_hosted ? slice->thread : NULL, NULL };
	}
	const struct cpu_user *taker = slice->thread;
	bool is_weaker =
		taker && waiter && taker->priority != UNKNOWN_PRIORITY && taker->priority > waiter->priority;
	return (struct taking){ taker, NULL, is_weaker ? waiter : NULL };
}

static void share_wait_for(const struct taken_time *taken, const struct span *span, uint32_t cpu,
                           struct interval wait, const struct cpu_user *waiter)
{
	const struct cpu_lane *lane = cpu_lane_of(taken->thread->input->cpus, cpu);
	const struct taking rest = { 0 };
	uint64_t done = wait.start;
	struct interval part;
	for_each_slice_in(slice, part, lane, wait) {
		struct taking taking = taking_in(slice, waiter);
		/* The two kinds of record of one switch are a moment apart. */
		if (taking.taker && taking.taker->tid == taken->thread->tid)
			taking = rest;
		give(taken, span, cpu, span->stack, (struct interval){ done, part.start }, rest);
		give(taken, span, cpu, span->stack, part, taking);
		done = part.end;
	}
	give(taken, span, cpu, span->stack, (struct interval){ done, wait.end }, rest);
}

/* A thread that resumes on another CPU has left its queue once that CPU idles, or moves a thread away. */
static uint64_t time_of_leaving(const struct history_thread *thread, const struct span *span)
{
	if (span + 1 == thread->spans.items + thread->spans.count || span[1].cpu == span->cpu)
		return span->end;
	const struct cpu_lane *lane = cpu_lane_of(thread->input->cpus, span->cpu);
	struct interval part;
	for_each_slice_in(slice, part, lane, span_interval(span)) {
		if (slice->thread && slice->thread->kind == USER_IDLE)
			return part.start;
		if (slice->thread && !strncmp(slice->thread->name, "migration/", strlen("migration/")))
			return part.end;
	}
	return span->end;
}

static void share_wait(const struct taken_time *taken, const struct span *span, struct interval wait,
                       const struct cpu_user *waiter)
{
	const struct cpu_user *cgroup = throttling_of(taken->thread->input->cpus, span);
	if (cgroup) {
		give(taken, span, span->cpu, span->stack, wait, (struct taking){ .taker = cgroup });
		return;
	}
	uint64_t moved = MIN_OF(MAX_OF(time_of_leaving(taken->thread, span), wait.start), wait.end);
	share_wait_for(taken, span, span->cpu, (struct interval){ wait.start, moved }, waiter);
	if (moved < wait.end)
		share_wait_for(taken, span, span[1].cpu, (struct interval){ moved, wait.end }, waiter);
}

/* Returns how long interrupts ran on top of it. With a stack, it also gives that time. */
static uint64_t share_interrupts(const struct taken_time *taken, const struct span *span, struct interval run,
                                 const struct shared_stack *stack)
{
	const struct cpu_lane *lane = cpu_lane_of(taken->thread->input->cpus, span->cpu);
	uint64_t ns = 0;
	struct interval part;
	for_each_slice_in(slice, part, lane, run) {
		if (!slice->interrupt || serves_interrupts(slice->thread))
			continue;
		ns += interval_length(part);
		if (stack)
			give(taken, span, span->cpu, stack, part, taking_in(slice, NULL));
	}
	return ns;
}

/* Samples cannot tell which of them an interrupt lengthened, so each gives up the same part. */
static void give_the_rest(void *context, const struct share *share)
{
	struct taken_time *taken = context;
	struct share rest = *share;
	if (share->state == SPAN_RUNNING && taken->interrupted) {
		uint64_t ns = MIN_OF(share->ns, taken->running);
		uint64_t lost = ns == taken->running ? taken->interrupted
		                                     : (uint64_t)((double)ns * (double)taken->interrupted /
		                                                  (double)taken->running);
		lost = MIN_OF(lost, MIN_OF(ns, taken->interrupted));
		taken->running -= ns;
		taken->interrupted -= lost;
		rest.ns -= lost;
	}
	if (share->state != SPAN_RUNNABLE)
		taken->sink.take(taken->sink.context, &rest);
}

void share_out_with_takers(struct history *history, const struct history_thread *thread,
                           const interval_list *intervals, const struct cpu_user *const *waiters,
                           struct share_sink sink)
{
	struct taken_time taken = { thread, sink, 0, 0 };
	struct interval part;
	vec_for_each(interval, intervals) {
		for_each_span_in(span, part, thread, *interval) {
			if (span->state == SPAN_RUNNABLE) {
				share_wait(&taken, span, part, waiters[interval - intervals->items]);
			} else if (span->state == SPAN_RUNNING) {
				taken.running += interval_length(part);
				taken.interrupted += share_interrupts(&taken, span, part, NULL);
			}
		}
	}
	if (taken.interrupted < taken.running / 100 * LEAST_INTERRUPTED_PERCENT)
		taken.interrupted = 0;
	for (size_t i = 0; taken.interrupted && i < intervals->count; i++) {
		for_each_span_in(span, part, thread, intervals->items[i]) {
			if (span->state == SPAN_RUNNING)
				share_interrupts(&taken, span, part,
				                 history_stand_in(history, "[interrupted]"));
		}
	}
	share_out(history, thread, intervals, (struct share_sink){ give_the_rest, &taken });
}
