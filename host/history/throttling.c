/*
 * The kernel has no tracepoint for this. The agent reads a cgroup's throttled time after long waits, and what
 * that grew by is matched with the waits that ended since the reading before.
 */
#include "host/history/throttling.h"

#define SHORTEST_THROTTLING (2 * NS_PER_MS)

struct uses {
	uint64_t idle, real_time;
};

static struct uses uses_during(const struct cpu_lanes *lanes, const struct span *span)
{
	struct uses uses = { 0 };
	const struct cpu_lane *lane = cpu_lane_of(lanes, span->cpu);
	struct interval part;
	for_each_slice_in(slice, part, lane, span_interval(span)) {
		if (slice->thread && slice->thread->kind == USER_IDLE)
			uses.idle += interval_length(part);
		else if (slice->thread && slice->thread->priority < FIRST_NORMAL_PRIORITY)
			uses.real_time += interval_length(part);
	}
	return uses;
}

struct held_span {
	const struct span *span;
	size_t reading; /* The first after its end. */
	bool was_mostly_idle;
};

static int compare_held_spans(const void *left, const void *right)
{
	const struct held_span *a = left, *b = right;
	return COMPARE(a->reading, b->reading) ?: COMPARE(b->was_mostly_idle, a->was_mostly_idle) ?: COMPARE(b->span->end - b->span->start, a->span->end - a->span->start) ?: COMPARE(a->span->start, b->span->start);
}

/* In ns, up to that reading; or UINT64_MAX if that is not known. */
static uint64_t growth_at(const quota_reading_list *readings, size_t index)
{
	if (!index || index == readings->count ||
	    readings->items[index].cgroup != readings->items[index - 1].cgroup)
		return UINT64_MAX;
	return (uint32_t)(readings->items[index].throttled_us - readings->items[index - 1].throttled_us) *
	       NS_PER_US;
}

void throttling_find(struct cpu_lanes *lanes, const struct history_thread *thread)
{
	const quota_reading_list *readings = map_get(&lanes->quota_readings, thread->pid, 0);
	if (!readings)
		return;
	VEC(struct held_span) candidates = { 0 };
	vec_for_each(span, &thread->spans) {
		uint64_t ns = span->end - span->start;
		if (span->state != SPAN_RUNNABLE || ns < SHORTEST_THROTTLING)
			continue;
		struct uses uses = uses_during(lanes, span);
		if (uses.real_time <= ns / 2) /* Otherwise it would have waited all the same. */
			vec_push(&candidates,
			         (struct held_span){ span, vec_count_up_to(readings, time, span->end),
			                             uses.idle > ns / 2 });
	}
	vec_sort(&candidates, compare_held_spans);
	uint64_t left = 0;
	vec_for_each(each, &candidates) {
		uint64_t ns = each->span->end - each->span->start;
		if (each == candidates.items || each->reading != each[-1].reading)
			left = growth_at(readings, each->reading);
		/* A thread also waits a little for its turn, once it may run again. */
		if (left == UINT64_MAX ? !each->was_mostly_idle : left < ns - ns / 4)
			continue;
		if (left != UINT64_MAX)
			left -= MIN_OF(left, ns);
		map_put(&lanes->throttled, key_of(each->span), 0,
		        (void *)readings->items[MIN_OF(each->reading, readings->count - 1)].cgroup);
	}
	vec_free(&candidates);
}
