/* A CPU's lane as viewers draw it: a track of threads, and one of the interrupts on top of those. */
#pragma once

#include "host/history/cpu_lanes.h"

struct track_item {
	struct interval interval;
	const struct cpu_user *user;
};

typedef VEC(struct track_item) cpu_track;

enum cpu_track_kind {
	TRACK_OF_THREADS, /* Idle time is left empty. */
	TRACK_OF_INTERRUPTS,
	CPU_TRACK_COUNT,
};

/* What lies in the intervals, which are merged. It is empty if --cpu leaves the lane out. The caller frees
 * it. */
cpu_track cpu_track_of(const struct history_input *input, const struct cpu_lane *lane,
                       enum cpu_track_kind kind, const interval_list *intervals);
