/* Whether this board's hardware breakpoints work. Some open, and then miss calls or never let one pass. */
#pragma once

#include "common/assistant.h"
#include "target/perf/perf_call.h"

/* It tries them in a child, which is killed if it gets stuck. */
struct breakpoint_trial breakpoint_trial_run(void);

/* `unit` is the size of the shortest instruction in the set that is used at the address. */
void breakpoint_aim(struct perf_event_attr *attr, uint64_t address, unsigned unit);
