/* Which waits for a CPU were a cgroup's quota's doing. */
#pragma once

#include "host/history/cpu_lanes.h"

/* Once the lanes are finished. */
void throttling_find(struct cpu_lanes *lanes, const struct history_thread *thread);

/* The cgroup, or NULL. */
static inline const struct cpu_user *throttling_of(const struct cpu_lanes *lanes, const struct span *span)
{
	return lanes ? map_get(&lanes->throttled, key_of(span), 0) : NULL;
}
