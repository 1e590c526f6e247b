#include "host/event/counts.h"

#include <linux/perf_event.h>

/* A thread's counters on several CPUs start and stop a little apart. */
#define LEAST_UNSCALED_SHARE 0.999

/* `pmu` has the CPUs to count on, or is NULL for any. A counter that would be on none is left out. */
static void add_counter(struct counts *counts, struct counted_event *event, const struct pmu *pmu)
{
	struct counter counter = { .core_kind = pmu ? pmu->name : NULL };
	for (size_t i = 0; pmu && i < pmu->cpus.count; i++)
		if (!pmu->is_of_cores || !counts->chosen_cpus->count ||
		    cpu_list_has(counts->chosen_cpus, pmu->cpus.items[i]))
			buffer_varint(&counter.cpus, pmu->cpus.items[i]);
	if (pmu && !counter.cpus.size)
		return;
	struct event_request request = event->spec->request;
	request.name = event->spec->name;
	request.tracepoint = event->spec->tracepoint;
	request.setup = cursor_over(counter.cpus.data, counter.cpus.size);
	vec_push(&counts->counters, counter);
	vec_push(&counts->requests, request);
	event->counter_count++;
}

bool counts_add_event(struct counts *counts, const struct event_spec *spec, const struct pmus *pmus,
                      struct error *err)
{
	struct counted_event event = { spec, .first_counter = counts->counters.count };
	const struct pmu *named = spec->pmu ? pmus_find(pmus, spec->pmu) : NULL;
	uint32_t type = spec->request.perf_type;
	bool has_kinds = pmus_core_kind_count(pmus) > 1;
	if (named && named->cpus.count && !named->is_of_cores && !counts->is_of_whole_system)
		return error_usage(err, "%s counts for the whole system, so it goes with -a", named->name);
	if (named) {
		event.is_on_some_cores = has_kinds && named->is_of_cores;
		add_counter(counts, &event,
		            event.is_on_some_cores || (named->cpus.count && !named->is_of_cores) ? named
		                                                                                 : NULL);
	} else if (has_kinds &&
	           (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)) {
		vec_for_each(pmu, &pmus->list)
			if (pmu->is_of_cores)
				add_counter(counts, &event, pmu);
	} else {
		add_counter(counts, &event, NULL);
	}
	vec_push(&counts->events, event);
	return event.counter_count || error_usage(err, "%s is on none of the CPUs that -C names", spec->name);
}

bool counts_take_reading(struct counts *counts, struct cursor reading)
{
	counts->has_last_reading = cursor_varint(&reading);
	counts->elapsed_before = counts->elapsed;
	counts->elapsed = cursor_varint(&reading);
	vec_for_each(counter, &counts->counters) {
		counter->before = counter->latest;
		counter->latest.state =
			(enum counter_state)cursor_varint_max(&reading, COUNTER_IS_UNSUPPORTED);
		counter->latest.count = cursor_varint(&reading);
		counter->latest.time_enabled = cursor_varint(&reading);
		counter->latest.time_running = cursor_varint(&reading);
	}
	return !reading.failed;
}

void counts_free(struct counts *counts)
{
	vec_for_each(counter, &counts->counters)
		buffer_free(&counter->cpus);
	vec_free(&counts->events);
	vec_free(&counts->counters);
	vec_free(&counts->requests);
}

static struct counter_reading reading_of(const struct counter *counter, bool is_of_interval)
{
	struct counter_reading reading = counter->latest;
	if (is_of_interval) {
		reading.count -= MIN_OF(reading.count, counter->before.count);
		reading.time_enabled -= MIN_OF(reading.time_enabled, counter->before.time_enabled);
		reading.time_running -= MIN_OF(reading.time_running, counter->before.time_running);
	}
	return reading;
}

static double share_of(uint64_t running, uint64_t enabled)
{
	return running >= enabled ? 1 : (double)running / (double)enabled;
}

/* A thread is on one kind of core at a time, so its counters' running times add up. Whole CPUs' do not. */
static double running_share(const struct counts *counts, const struct counted_event *event, size_t which,
                            bool is_of_interval, bool *may_scale)
{
	uint64_t enabled = 0, running = 0;
	*may_scale = counts->is_of_whole_system || !event->is_on_some_cores;
	for (size_t i = 0; i < event->counter_count; i++) {
		if (counts->is_of_whole_system && which != ALL_COUNTERS && i != which)
			continue;
		struct counter_reading reading =
			reading_of(&counts->counters.items[event->first_counter + i], is_of_interval);
		enabled = counts->is_of_whole_system ? enabled + reading.time_enabled
		                                     : MAX_OF(enabled, reading.time_enabled);
		running += reading.time_running;
		*may_scale &= reading.state != COUNTER_IS_UNSUPPORTED;
	}
	return share_of(running, enabled);
}

static bool happens_only_in_kernel(const struct event_request *request)
{
	return request->perf_type == PERF_TYPE_TRACEPOINT ||
	       (request->perf_type == PERF_TYPE_SOFTWARE &&
	        (request->perf_config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	         request->perf_config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

struct event_count counts_value(const struct counts *counts, const struct counted_event *event, size_t which,
                                bool is_of_interval)
{
	bool may_scale;
	struct event_count count = { .state = COUNT_IS_UNSUPPORTED,
		                     .running_share = running_share(counts, event, which, is_of_interval,
		                                                    &may_scale) };
	for (size_t i = 0; i < event->counter_count; i++) {
		struct counter_reading reading =
			reading_of(&counts->counters.items[event->first_counter + i], is_of_interval);
		if ((which != ALL_COUNTERS && i != which) || reading.state == COUNTER_IS_UNSUPPORTED)
			continue;
		double share = running_share(counts, event, i, is_of_interval, &may_scale);
		bool is_scaled = may_scale && share > 0 && share < LEAST_UNSCALED_SHARE;
		double scaled = is_scaled ? (double)reading.count / share + 0.5 : 0;
		if (count.state != COUNT_NEVER_RAN)
			count.state = may_scale && share == 0 ? COUNT_NEVER_RAN : COUNT_IS_KNOWN;
		count.is_scaled |= is_scaled;
		count.lacks_kernel |= reading.state == COUNTER_LACKS_KERNEL && !counted_event_is_time(event);
		count.raw_value += reading.count;
		count.value += is_scaled ? (uint64_t)MIN_OF(scaled, (double)INT64_MAX) : reading.count;
	}
	if (count.lacks_kernel && happens_only_in_kernel(&event->spec->request))
		count.state = COUNT_IS_FORBIDDEN;
	return count;
}

bool counted_event_is_time(const struct counted_event *event)
{
	const struct event_request *request = &event->spec->request;
	return request->perf_type == PERF_TYPE_SOFTWARE && request->perf_config <= PERF_COUNT_SW_TASK_CLOCK;
}
