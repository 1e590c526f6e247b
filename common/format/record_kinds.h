/* The numbers of the recording format, which docs/internals/format.md specifies. Released ones never change.
 */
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
	RECORD_CPU_USE = 26,
	RECORD_THREAD_DUMP = 28,
	RECORD_HEAP = 30,
};

/* All 0 unless every process was watched. */
struct whole_system {
	uint32_t cpu_count; /* That were sampled. */
	uint32_t agent_pid;
	uint32_t server_pid; /* Of what carried the link, such as an SSH server; or 0. */
};

static inline bool is_recorder(const struct whole_system *system, uint32_t pid)
{
	return pid && (pid == system->agent_pid || pid == system->server_pid);
}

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

/* What has a CPU, whether it is watched or not. The comments give each kind's numbers. */
enum cpu_use_kind {
	CPU_USE_IRQ, /* The interrupt. */
	CPU_USE_IRQ_END,
	CPU_USE_SOFTIRQ, /* The soft interrupt. */
	CPU_USE_SOFTIRQ_END,
	CPU_USE_SWITCH, /* The thread that leaves, and the one that comes. */
	CPU_USE_GAP,    /* 1 if it is for every CPU. Items may be missing from here to the next. */
	/* These also have a text. */
	CPU_USE_THREAD,   /* Its tid; its pid or 0; the kernel's priority + 1; its policy + 1, or 0. */
	CPU_USE_IRQ_NAME, /* The interrupt. */
	CPU_USE_QUOTA,    /* A pid, and for how many us its cgroup has been throttled so far. */
	CPU_USE_KIND_COUNT,
};

#define CPU_USE_KIND_BITS 4

struct cpu_use {
	enum cpu_use_kind kind;
	uint32_t cpu;
	uint64_t time;
	uint32_t numbers[4];
	const char *text;
};

static inline size_t cpu_use_number_count(enum cpu_use_kind kind)
{
	static const uint8_t counts[CPU_USE_KIND_COUNT] = { 1, 0, 1, 0, 2, 1, 4, 1, 2 };
	return counts[kind];
}

static inline bool cpu_use_has_text(enum cpu_use_kind kind)
{
	return kind >= CPU_USE_THREAD;
}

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
	LOSS_CPU_USE,       /* Items of CPU use: their ring was full, or the link or the disk was behind. */
	LOSS_SYSCALLS,      /* Entries and ends of system calls: the same. */
	LOSS_HEAP,          /* Picked allocations: the heap library had no room for them. */
	LOSS_CAUSE_COUNT,
};

static inline bool loss_is_of_switches(enum loss_cause cause)
{
	return cause == LOSS_SWITCH_RING || cause == LOSS_SWITCH_OUTPUT;
}

static inline bool loss_is_of_samples(enum loss_cause cause)
{
	return cause != LOSS_TASK_RING && cause != LOSS_TASK_OUTPUT && cause != LOSS_CPU_USE &&
	       !loss_is_of_switches(cause);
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
