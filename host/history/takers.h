/* Explains a thread's waits for a CPU, and its interrupted runs, by what had that CPU. */
#pragma once

#include "host/history/activity.h"
#include "host/history/cpu_lanes.h"

/*
 * As share_out, but shares have a `taking` where the lanes tell. `waiters` has an item for each interval: the
 * thread that then waited for this one's lock, or NULL.
 */
void share_out_with_takers(struct history *history, const struct history_thread *thread,
                           const interval_list *intervals, const struct cpu_user *const *waiters,
                           struct share_sink sink);
