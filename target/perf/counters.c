#include "target/perf/counters.h"

/* A working counter has overflowed long before this many periods; at a frequency, the first period is 1. */
#define SILENT_PERIODS 100
#define SILENT_COUNT 1000000
#define STUCK_TIME (50 * NS_PER_MS)

static bool check_counter(const struct events *events, size_t index, struct error *err)
{
	const struct event_info *event = &events->list[index].state->info;
	size_t count;
	const struct event_handle *handles = events_handles(events, &count);
	uint64_t total = 0, longest = 0;
	for (const struct event_handle *handle = handles; handle < handles + count; handle++) {
		if (handle->event != index)
			continue;
		struct event_counts counts = event_handle_read(handle);
		if (counts.lost || events->rings[handle->ring].lost)
			return true;
		total += counts.count;
		longest = MAX_OF(longest, counts.time_enabled);
	}
	/* A thread's clock runs only while the thread does, and no code runs without cycles or instructions.
	 */
	bool is_stuck = !total && longest > STUCK_TIME && event->perf_type == PERF_TYPE_HARDWARE &&
	                event->perf_config <= PERF_COUNT_HW_INSTRUCTIONS;
	bool is_overdue = event->frequency ? total >= SILENT_COUNT : total / SILENT_PERIODS >= event->period;
	if (!is_stuck && !is_overdue)
		return true;
	return error_set(err,
	                 "the board's %s counter opens but never %s, so it gave no samples; try -e cpu-clock",
	                 event->name, is_stuck ? "counts" : "interrupts");
}

bool counters_check(const struct events *events, struct error *err)
{
	for (size_t i = TASK_EVENT + 1; i < events->count; i++) {
		const struct event_state *event = events->list[i].state;
		bool is_counter =
			event->info.kind == EVENT_SAMPLED && is_type_of_a_pmu(event->info.perf_type);
		if (is_counter && !event->has_fired && !check_counter(events, i, err))
			return false;
	}
	return true;
}
