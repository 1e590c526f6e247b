/*
 * Events that follow threads take the kernel's memory for each thread and CPU. Past their budget, events
 * on whole CPUs take their place, and the agent discards what is not watched.
 */
#pragma once

#include "target/record/drain.h"

/* After a drain. If whole CPUs are needed and refused, it closes the events, which ends the recording. */
void event_budget_enforce(struct drain *drain);
/* With events on whole CPUs, only the table of tasks can tell. */
bool watched_threads_have_ended(struct task_table *tasks);
