#include "host/profile/weight.h"

#include <inttypes.h>
#include <stdio.h>

static struct human_text compared_time(double ns)
{
	struct human_text out;
	if (ns < 1e10)
		snprintf(out.text, sizeof(out.text), "%.1f ms", ns / 1e6);
	else
		snprintf(out.text, sizeof(out.text), "%.2f s", ns / 1e9);
	return out;
}

const struct unit unit_samples = {
	.name = "samples",
	.symbol = "samples",
	.pprof_name = "count",
	.speedscope_name = "none",
};

const struct unit unit_nanoseconds = {
	.name = "nanoseconds",
	.symbol = "ns",
	.pprof_name = "nanoseconds",
	.speedscope_name = "nanoseconds",
	.compared_text = compared_time,
};

const struct unit unit_events = {
	.name = "events",
	.symbol = "events",
	.pprof_name = "count",
	.speedscope_name = "none",
};

static struct human_text compared_size(double bytes)
{
	return human_size(bytes < 0x1p63 ? (uint64_t)bytes : UINT64_MAX);
}

static struct human_text plain_number(uint64_t count)
{
	struct human_text out;
	snprintf(out.text, sizeof(out.text), "%" PRIu64, count);
	return out;
}

const struct unit unit_bytes = {
	.name = "bytes",
	.symbol = "bytes",
	.pprof_name = "bytes",
	.speedscope_name = "bytes",
	.compared_text = compared_size,
};

const struct unit unit_calls = {
	.name = "allocations",
	.symbol = "allocations",
	.pprof_name = "count",
	.speedscope_name = "none",
};

const struct weight weight_period = {
	.name = "period",
	.heading = "Samples",
	.page_name = "cpu",
};

const struct weight weight_samples = {
	.name = "samples",
	.unit = &unit_samples,
	.counts_samples = true,
	.heading = "Samples",
	.page_name = "cpu",
};

static const struct weight weight_off_cpu = {
	.name = "off-cpu",
	.unit = &unit_nanoseconds,
	.needs = { EVENT_SWITCH, "--off-cpu" },
	.is_of_spans = true,
	.leaves_out_running = true,
	.is_uneven = true,
	.text = fine_duration,
	.heading = "Time",
	.words = "off-cpu time",
	.folded_unit = NS_PER_US,
	.page_name = "off-cpu",
};

const struct weight weight_wall = {
	.name = "wall",
	.unit = &unit_nanoseconds,
	.needs = { EVENT_SWITCH, "--off-cpu" },
	.is_of_spans = true,
	.is_uneven = true,
	.text = fine_duration,
	.heading = "Time",
	.words = "wall time",
	.folded_unit = NS_PER_US,
	.page_name = "wall",
};

#define HEAP_WEIGHT(measure, its_name, its_unit, ...)                                                        \
	[measure] = { its_name,          &its_unit,        { EVENT_HEAP, "--heap" }, .of_heap = measure,     \
		      .is_uneven = true, .folded_unit = 1, .page_name = its_name,    __VA_ARGS__ }

const struct weight heap_weights[HEAP_MEASURE_COUNT] = {
	HEAP_WEIGHT(HEAP_LIVE, "live", unit_bytes, .text = human_size, .heading = "Live",
	            .words = "live memory"),
	HEAP_WEIGHT(HEAP_PEAK, "peak", unit_bytes, .text = human_size, .heading = "At peak",
	            .words = "memory at the peak"),
	HEAP_WEIGHT(HEAP_ALLOCATED, "allocated", unit_bytes, .text = human_size, .heading = "Bytes",
	            .words = "allocated memory"),
	HEAP_WEIGHT(HEAP_ALLOCATIONS, "allocations", unit_calls, .text = plain_number, .heading = "Calls",
	            .words = "allocation calls"),
};

const struct weight *const weight_table[] = {
	&weight_period,
	&weight_samples,
	&weight_off_cpu,
	&weight_wall,
	&heap_weights[HEAP_LIVE],
	&heap_weights[HEAP_PEAK],
	&heap_weights[HEAP_ALLOCATED],
	&heap_weights[HEAP_ALLOCATIONS],
	NULL,
};

const struct unit *period_unit(const struct event *event)
{
	if (!event)
		return &unit_samples;
	if (event_is_clock(event) || event->info.kind == EVENT_SYSCALL)
		return &unit_nanoseconds;
	return event->info.kind == EVENT_HEAP ? &unit_bytes : &unit_events;
}

const struct unit *weight_unit(const struct event *event, const struct weight *weight)
{
	if (event && weight->unit)
		return weight->unit;
	return period_unit(event);
}
