/* The system calls that open and control a perf event. */
#pragma once

#include "target/perf/newer_abi.h"

/* Close-on-exec, and on the clock that every event and ring shares. -1 with errno on failure. */
int perf_open(struct perf_event_attr *attr, int tid, int cpu);
/* The same, for a board whose CPUs have PMUs of several kinds. */
int perf_open_on_any_pmu(const struct perf_event_attr *attr, int tid, int cpu);
bool perf_control(int fd, unsigned request, uintptr_t argument);

/* Such an event may be on only some of the CPUs. */
static inline bool is_type_of_a_pmu(uint32_t perf_type)
{
	return perf_type != PERF_TYPE_SOFTWARE && perf_type != PERF_TYPE_TRACEPOINT;
}

static inline bool is_hardware_type(uint32_t perf_type)
{
	return perf_type == PERF_TYPE_HARDWARE || perf_type == PERF_TYPE_HW_CACHE;
}
