/* Finds the running processes and threads that a plan names, and opens its events on each. */
#pragma once

#include "target/perf/events.h"
#include "target/process/tasks.h"

/* Leaves task events enabled and `tasks` up to date, and sampling disabled. */
bool attach_to_running(const struct plan *plan, struct events *events, struct task_table *tasks,
                       struct error *err);
/* For threads too many to follow one by one. Those in `tasks` stay watched, with their later descendants. */
bool attach_to_whole_cpus(struct events *events, struct task_table *tasks, struct error *err);
