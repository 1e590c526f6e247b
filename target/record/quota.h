/* Tells when a process's cgroup has used up its quota of CPU time. No tracepoint does. */
#pragma once

#include "target/record/output.h"

/* For a process that has just waited long for a CPU, at `time`. It reads nothing if it has done so since. */
void quota_read(struct output *output, struct process *process, uint64_t time);
