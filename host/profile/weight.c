#include "host/profile/weight.h"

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

const struct weight *const weight_table[] = { &weight_period, &weight_samples, &weight_off_cpu, &weight_wall,
	                                      NULL };

const struct unit *period_unit(const struct event *event)
{
	if (!event)
		return &unit_samples;
	if (event_is_clock(event) || event->info.kind == EVENT_SYSCALL)
		return &unit_nanoseconds;
	return &unit_events;
}

const struct unit *weight_unit(const struct event *event, const struct weight *weight)
{
	if (event && weight->unit)
		return weight->unit;
	return period_unit(event);
}
