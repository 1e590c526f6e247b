/* Real-time threads, which can keep the agent from running until its rings overflow. */
#pragma once

#include "common/error.h"
#include "target/base/procfs.h"

/* SCHED_FIFO at that priority; 0 for the ordinary policy. No child inherits it. */
bool realtime_set_own_priority(uint32_t priority, struct error *err);

struct starvation {
	uint64_t last_run;
	uint64_t time_runnable; /* Without a CPU, in all, as of the last stall. */
	uint64_t ended_at;      /* The last time that the agent was kept from running; or 0. */
	int priority;           /* Of the culprit; 0 until one is found. */
	struct task_status culprit;
	bool has_told;
};

void starvation_start(struct starvation *starvation);
/*
 * To call whenever the agent runs. After a rest, `due` is when it was wanted; else 0. It costs much only
 * after a stall.
 */
void starvation_watch(struct starvation *starvation, uint64_t due);
/* Whether it explains a loss that began at that time. A notice names the culprit, once. */
bool starvation_explains(struct starvation *starvation, uint64_t since);
