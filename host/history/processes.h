/* The processes of a recording: who forked whom, when each ran, and what it spent its time on. */
#pragma once

#include "host/history/causes.h"

enum process_start {
	START_FORK,
	START_EXEC,   /* It was first seen at an exec, as a command or an awaited service is. */
	START_BEFORE, /* It was there before the recording. */
	START_LOST,   /* Its fork may be among lost records. */
};

enum process_end {
	END_EXIT,
	END_AFTER, /* It outlived the recording. */
	END_LOST,  /* Its exit may be among lost records. */
};

enum cpu_source {
	CPU_UNKNOWN,
	CPU_SAMPLES,
	CPU_SWITCHES,
	CPU_SOME_SWITCHES, /* Others were lost, so it is a lower bound. */
};

struct profiled_process {
	const struct history_input *input;
	uint32_t pid, parent_pid; /* The latter is 0 if unknown. */
	VEC(const char *) names;  /* In order, and at least one. */
	enum process_start start;
	enum process_end end;
	struct interval life; /* Within the recording. Where records were lost, only what is certain. */
	bool is_orphan;       /* It outlived its parent. */

	/* These three count only what the filters pass. */
	enum cpu_source cpu_source;
	uint64_t cpu_ns;
	struct causes causes; /* Sorted. Empty without switches. */

	struct profiled_process *parent;  /* The one that forked it; NULL if that is not listed. */
	struct profiled_process *earlier; /* That had this pid. */
	size_t index, depth;              /* In `listed`. */

	struct profiled_process *first_child, *next_sibling;
	size_t live_threads, execs;
	bool passes;
};

typedef VEC(struct profiled_process *) process_list;

/* Set the first, and zero the rest. It points into the history and its pipeline. */
struct processes {
	struct history *history;
	process_list listed; /* Those that the filters pass, each before its descendants. */
	bool lost_tasks;     /* Some may be missing altogether. */

	process_list all; /* Of all inputs, in the order first seen. */
	struct process_scan {
		size_t first; /* In `all`. */
		struct map by_pid, threads, announced_parents;
		bool is_waking[MAX_EVENTS];
		const struct event *clock;
		bool has_lost_tasks;
		uint64_t last_loss;
	} scan; /* Of the input that is being read. */
};

/* It must get each entry after the history has. */
struct consumer processes_consumer(struct processes *processes);
void processes_free(struct processes *processes);
#define AUTO_PROCESSES __attribute__((cleanup(processes_free)))

static inline const char *process_name(const struct profiled_process *process)
{
	return process->names.items[process->names.count - 1];
}
