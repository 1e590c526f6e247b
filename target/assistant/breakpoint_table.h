/*
 * The breakpoints of each watched process. A thread has its own, so no other program ever meets them. New
 * threads and children inherit them, where the kernel can also take them away at an exec.
 */
#pragma once

#include "common/assistant.h"
#include "common/error.h"
#include "common/plan.h"
#include "target/base/cpus.h"
#include "target/perf/perf_call.h"

struct breakpoint_place {
	struct file_request file;
	uint64_t inode, offset;
	unsigned unit;
};

struct breakpoint_output {
	int fd, cpu;
	uint64_t lost; /* By the breakpoints that have been closed. */
};

/* Set the members up to the outputs, and zero the rest. */
struct breakpoint_table {
	struct perf_event_attr attr;
	struct breakpoint_place places[MAX_BREAKPOINTS];
	size_t place_count;
	struct breakpoint_output outputs[MAX_CPUS];
	size_t output_count;

	bool is_inherited;
	uint64_t most_events; /* What the kernel's memory allows. */
	struct followed_process *processes;
};

/* Finds out what the kernel can do. */
void breakpoint_table_prepare(struct breakpoint_table *table);

struct breakpoint_change {
	const char *newly_set_in; /* The path of a file; or NULL. */
	bool is_complete;         /* The process has every place. */
};

/* Makes a process's breakpoints agree with its mappings, unless that was done after `time`. */
bool breakpoint_table_update(struct breakpoint_table *table, uint32_t pid, uint32_t tid, uint64_t time,
                             struct breakpoint_change *change, struct error *err);

enum inheritance {
	INHERITANCE_IS_KNOWN,
	INHERITANCE_WAS_UNDONE,  /* They were just being set. They are gone, and need an update. */
	INHERITANCE_IS_DOUBTFUL, /* The same, too often. The new task may lack some. */
};

/* For a task that `pid` started at `time`. A new process needs an update after this. */
enum inheritance breakpoint_table_inherit(struct breakpoint_table *table, uint32_t pid, uint64_t time);
bool breakpoint_table_add_thread(struct breakpoint_table *table, uint32_t pid, uint32_t tid,
                                 struct error *err);
void breakpoint_table_add_child(struct breakpoint_table *table, uint32_t pid, uint32_t child, uint64_t time);
/* Whether all of them, inherited ones too, are within the kernel's memory. */
bool breakpoint_table_fits(const struct breakpoint_table *table);

void breakpoint_table_exec(struct breakpoint_table *table, uint32_t pid, uint64_t time);
void breakpoint_table_end_thread(struct breakpoint_table *table, uint32_t pid, uint32_t tid);
void breakpoint_table_end_process(struct breakpoint_table *table, uint32_t pid);
void breakpoint_table_clear(struct breakpoint_table *table);
