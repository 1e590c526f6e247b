/* The numbers of the recording format, which docs/format.md specifies. Released ones never change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FORMAT_VERSION 1

/* A reader that meets an unknown odd type must refuse the file; it skips an unknown even one. */
enum record_type {
	RECORD_MACHINE = 1,
	RECORD_VDSO = 2,
	RECORD_SEGMENT = 3,
	RECORD_THREAD = 4,
	RECORD_EVENT = 5,
	RECORD_FORK = 6,
	RECORD_FILE = 7,
	RECORD_EXEC = 8,
	RECORD_MAPPING = 9,
	RECORD_RENAME = 10,
	RECORD_SAMPLES = 11,
	RECORD_EXIT = 12,
	RECORD_KERNEL_SYMBOL = 14,
	RECORD_LOSS = 16,
	RECORD_THROTTLE = 18,
	RECORD_END = 20,
	RECORD_JIT_SYMBOL = 22,
	RECORD_SWITCHES = 24,
};

enum switch_kind {
	SWITCH_IN,
	SWITCH_BLOCKED,
	SWITCH_PREEMPTED,
	/* The state of a thread as the recording begins or ends. */
	SWITCH_WAS_ACTIVE, /* Running or runnable. */
	SWITCH_WAS_BLOCKED,
	SWITCH_KIND_COUNT,
};

#define SWITCH_KIND_BITS 3

struct switch_record {
	enum switch_kind kind;
	uint32_t pid, tid, cpu;
};

enum loss_cause {
	LOSS_SAMPLE_RING,   /* Samples: the kernel's ring was full. */
	LOSS_TASK_RING,     /* Mapping and task records: their ring was full. */
	LOSS_OUTPUT,        /* Samples: the link or the disk did not keep up. */
	LOSS_MEMORY,        /* Samples: their thread or mappings did not fit in the agent's limits. */
	LOSS_TASK_OUTPUT,   /* Task records: the link or the disk did not keep up. */
	LOSS_SWITCH_RING,   /* Switches: their ring was full. */
	LOSS_SWITCH_OUTPUT, /* Switches: the link or the disk did not keep up. */
	LOSS_MAPPINGS,      /* Samples: mapping records may have been dropped before them. */
	LOSS_STARVED,       /* Samples: their ring was full, as other threads kept the agent from running. */
	LOSS_CAUSE_COUNT,
};

static inline bool loss_is_of_switches(enum loss_cause cause)
{
	return cause == LOSS_SWITCH_RING || cause == LOSS_SWITCH_OUTPUT;
}

static inline bool loss_is_of_samples(enum loss_cause cause)
{
	return cause != LOSS_TASK_RING && cause != LOSS_TASK_OUTPUT && !loss_is_of_switches(cause);
}

static inline bool path_is_memfd(const char *path)
{
	return !strncmp(path, "/memfd:", 7);
}

/* Runtimes that keep code from being writable map it twice, through a memfd. */
static inline bool path_may_be_generated_code(const char *path)
{
	return !strcmp(path, "//anon") || path_is_memfd(path);
}
