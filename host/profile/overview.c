#include "host/profile/overview.h"

#include <linux/perf_event.h>

bool event_is_clock(const struct event *event)
{
	const struct event_info *info = &event->info;
	return info->perf_type == PERF_TYPE_SOFTWARE && (info->perf_config == PERF_COUNT_SW_CPU_CLOCK ||
	                                                 info->perf_config == PERF_COUNT_SW_TASK_CLOCK);
}

uint64_t overview_lost_samples(const struct overview *overview)
{
	uint64_t lost = 0;
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		if (loss_is_of_samples(cause))
			lost += overview->lost[cause];
	return lost;
}

const struct event *overview_main_event(const struct overview *overview)
{
	const struct event *first = NULL;
	bool is_named = false;
	vec_for_each(event, &overview->events)
		is_named |= !(*event)->passes_filter;
	vec_for_each(event, &overview->events) {
		if (!(*event)->tally.samples || (event_kind_is_scheduling((*event)->info.kind) && !is_named))
			continue;
		if ((*event)->info.kind == EVENT_SAMPLED)
			return *event;
		if (!first)
			first = *event;
	}
	return first;
}

/* The next tick ends a pause, unless the thread has left the CPU by then. There are 100 or more a second. */
void overview_note_throttle(struct overview *overview, struct event *event, const struct entry *entry)
{
	overview->throttled += entry->throttle.begins;
	if (!event)
		return;
	uint64_t *since = &event->throttled_since[entry->throttle.cpu % THROTTLE_SLOTS];
	if (*since && entry->time > *since)
		event->throttled_time += MIN_OF(entry->time - *since, 10 * NS_PER_MS);
	*since = entry->throttle.begins ? entry->time : 0;
}

void overview_free(struct overview *overview)
{
	vec_for_each(event, &overview->events) {
		tally_free(&(*event)->tally);
		hit_decoder_free((*event)->decoder);
		free((void *)(*event)->info.host_note);
		free(*event);
	}
	vec_free(&overview->events);
	vec_free(&overview->inputs);
	tally_free(&overview->tally);
	interner_free(&overview->thread_names);
	deaths_free(&overview->deaths);
	memory_use_free(&overview->memory);
}
