#include "common/event_kind.h"

#include <assert.h>

static const struct event_traits traits[] = {
	[EVENT_SAMPLED] = { .source = SOURCE_PERF },
	[EVENT_TRACEPOINT] = { .source = SOURCE_PERF, .is_hit = true, .needs_exact_times = true },
	[EVENT_PROBE] = { .source = SOURCE_PERF, .is_hit = true, .needs_exact_times = true },
	[EVENT_SWITCH] = { .source = SOURCE_PERF, .is_scheduling = true, .needs_exact_times = true },
	[EVENT_WAIT] = { .source = SOURCE_PERF, .is_scheduling = true, .needs_exact_times = true },
	[EVENT_WAKING] = { .source = SOURCE_PERF, .is_scheduling = true, .needs_exact_times = true },
	[EVENT_SYSCALL] = { .source = SOURCE_PERF, .is_hit = true, .needs_exact_times = true },
	[EVENT_SYSCALL_STACK] = { .source = SOURCE_PERF },
	[EVENT_THREADS] = { .source = SOURCE_ASSISTANT },
	[EVENT_FIRST_WAIT] = { .source = SOURCE_ASSISTANT, .is_scheduling = true },
	[EVENT_POLLED] = { .source = SOURCE_ASSISTANT },
	[EVENT_FATAL_SIGNAL... EVENT_SIGNALLING] = { .source = SOURCE_PERF },
	[EVENT_HEAP... EVENT_MEMORY] = { .source = SOURCE_MEMORY },
	[EVENT_SYSCALL_ENTRY... EVENT_SOFTIRQ_EXIT] = { .source = SOURCE_PERF },
	[EVENT_COUNTERS] = { .source = SOURCE_ASSISTANT },
};
static_assert(ARRAY_LEN(traits) == EVENT_KIND_COUNT, "each kind of event needs a row");

const struct event_traits *event_traits(enum event_kind kind)
{
	assert(kind < EVENT_KIND_COUNT);
	return &traits[kind];
}
