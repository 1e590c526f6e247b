/* The watched threads and processes, as of the last record applied. A zeroed table is empty. */
#pragma once

#include "target/process/address_space.h"

#define MAX_THREADS 8192
#define TASK_BUCKETS 512
#define REMEMBERED_EXITS 64
#define MAPPINGS_LOST UINT64_MAX

struct process {
	uint32_t pid, parent_pid;
	uint32_t thread_count, live_thread_count;
	bool is_ignored;          /* Its mappings are followed, and nothing of it is recorded. */
	bool runs_generated_code; /* A sample has pointed into some. */
	uint8_t origin_searches;  /* See code_origin.h. */
	struct code_space space;
	/* `space` is not to be used for any earlier time. MAPPINGS_LOST if they did not fit. */
	uint64_t mappings_known_since;
	uint64_t next_recovery;
	uint64_t next_quota_reading;
};

enum syscall_state {
	SYSCALL_UNKNOWN, /* It may be in one whose entry was not seen. */
	SYSCALL_IN_FORK, /* It is the child, and so has made none. */
	SYSCALL_IN_EXEC,
	SYSCALL_OPEN,
};

struct thread {
	struct thread *next;
	struct process *process;
	uint32_t tid;
	uint32_t announced_in;
	/* A thread can have both inherited events and its own. Only this attachment's records count; 0 for
	 * any. */
	uint32_t attachment;
	uint32_t last_waking; /* Who woke it since its last switch, and from where; or 0. */
	uint32_t tail_callee; /* One more than the number of the probed function that it is jumping to; or 0.
	                       */
	uint64_t new_stack_top;  /* Of the goroutine that it is moving. */
	uint64_t runnable_since; /* 0 unless it is known to wait for a CPU. */
	enum syscall_state syscall_state;
	uint64_t syscall_start;
	struct buffer syscall_fields; /* So far. */
	bool is_sibling; /* Of a watched thread, and followed only for the mappings that it makes. */
	bool has_exited;
	bool is_in_exec;     /* Its user registers may still be the old program's. */
	bool is_before_exec; /* Our command: its events start a moment before the kernel tells of its exec. */
	char name[TASK_NAME_SIZE];
};

struct task_table {
	struct thread *buckets[TASK_BUCKETS];
	size_t thread_count;
	/* The kernel goes on working for a thread after it reports the exit, so the last few keep their
	 * names. */
	uint32_t exits[REMEMBERED_EXITS];
	size_t exit_count;
	struct mapped_files files;
	uint64_t next_recovery;
	uint64_t mappings_unsure_until; /* Changes may have been missed before this time. UINT64_MAX until
	                           tasks_refresh. */
	bool has_refused;               /* A thread did not fit, so one that is new to us may have a past. */
	bool ignores_strangers;         /* Processes that descend from no watched one. */
};

static inline bool thread_is_watched(const struct thread *thread)
{
	return !thread->process->is_ignored && !thread->is_sibling;
}

/* `visit` may remove the thread that it is given. */
void tasks_each(struct task_table *tasks, void (*visit)(struct task_table *, struct thread *, void *),
                void *context);

struct thread *tasks_find(const struct task_table *tasks, uint32_t tid);
/* Finds a thread, or learns of it and its process from /proc. NULL at the limit or out of memory. */
struct thread *tasks_get(struct task_table *tasks, uint32_t pid, uint32_t tid);

struct thread *tasks_fork(struct task_table *tasks, const struct thread *parent, uint32_t pid, uint32_t tid);
void tasks_exec(struct task_table *tasks, struct thread *thread);
void tasks_map(struct task_table *tasks, struct process *process, const struct mapping_report *report);
/* For a mapping that is not executable. */
void process_unmap(struct process *process, const struct mapping_report *report);
void process_lose_mappings(struct process *process);
/* A record that may have changed this process's mappings could not be applied. */
void tasks_miss_change(struct task_table *tasks, uint32_t pid);
/* Whether its process's mappings at `time` are known. Now and then, it tries to get lost ones from /proc. */
bool tasks_know_mappings(struct task_table *tasks, const struct thread *thread, uint64_t time);
void tasks_exit(struct task_table *tasks, struct thread *thread);
void thread_rename(struct thread *thread, const char *name);

/* Each thread then takes records from the first attachment that gives it one. */
void tasks_forget_attachments(struct task_table *tasks);
/* Reads names and mappings from /proc again, and drops the threads that are gone. */
void tasks_refresh(struct task_table *tasks);
void tasks_clear(struct task_table *tasks);
