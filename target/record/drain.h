/* Takes the rings' records in order of time, and applies each to the tasks and the output. */
#pragma once

#include "common/late_switch.h"
#include "target/probe/probes.h"
#include "target/record/cpu_use.h"
#include "target/record/deaths.h"
#include "target/record/scheduling.h"
#include "target/record/source.h"
#include "target/record/syscalls.h"

struct drain {
	struct events *events;
	struct probes *probes;
	struct task_table *tasks;
	struct output *output;
	struct scheduling scheduling;
	struct syscalls syscalls;
	bool has_ended_early;       /* For lack of memory. The end of `times` is then set. */
	const char *const *awaited; /* The names of processes to watch when they start; or NULL. */
	struct recording_times *times;
	bool needs_refresh;
	bool has_news; /* It has met a task's record, or a sample that could have had an alarm. */
	struct late_switch late_switch;

	struct cpu_watch cpu_watch;
	struct death_watch deaths;
	struct sample sample;
	uint64_t kernel_frames[MAX_KERNEL_FRAMES];
	_Alignas(uint64_t) uint8_t scratch[RING_RECORD_MAX_SIZE];
};

/* Has the breakpoints set in each watched process. */
void drain_tell_of_watched(struct drain *drain);
/* Once the output has started: tells of the threads that are there already. */
void drain_begin(struct drain *drain);
/* Takes the records up to now. */
void drain_rings(struct drain *drain);
/* With the events disabled: takes the rest, and counts the losses that no record has reported yet. */
void drain_finish(struct drain *drain);
