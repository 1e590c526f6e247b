/* Makes a recording of self-contained segments: announces what each needs, and counts what cannot be kept. */
#pragma once

#include "common/format/writer.h"
#include "common/kernel_symbols.h"
#include "common/plan.h"
#include "target/base/event_state.h"
#include "target/process/tasks.h"

#define SEGMENT_DURATION (5 * NS_PER_S)
/*
 * With this much unsent, samples are dropped; with a quarter more, switches, system calls and deaths; with
 * half more, task records. CPU use goes first, at half of it.
 */
#define OUTPUT_BACKLOG_LIMIT (256 * KIB)

struct output;

struct output_sink {
	struct block_sink blocks;
	size_t (*backlog)(void *context); /* These get the blocks' context, and the next three may be NULL. */
	bool (*take_segment_request)(void *context);
	void (*take_snapshot)(void *context, uint64_t time);
	void (*tell_of_new_build)(void *context, const char *path, const char *route);
	void (*pass_on_counts)(void *context, const struct buffer *counts); /* Only for EVENT_COUNTERS. */
};

/*
 * `events` has one for each of the plan's. Reads the kernel's symbols if asked to, which takes a while.
 * Writes nothing yet. NULL when out of memory.
 */
struct output *output_new(const struct plan *plan, const struct event_state *events, struct task_table *tasks,
                          bool with_kernel_symbols);
void output_free(struct output *output);
bool output_start(struct output *output, struct output_sink sink, size_t cpu_count,
                  struct whole_system whole_system, uint64_t time);

/* The sample's stack is still in bytes; it is reduced here. */
void output_sample(struct output *output, struct thread *thread, struct sample *sample);
/* `actor` is the thread that the record is about, as it was before; for a fork, the parent. */
void output_task(struct output *output, enum record_type type, struct thread *actor,
                 const struct task_record *task);
void output_switch(struct output *output, struct thread *thread, enum switch_kind kind, uint32_t cpu,
                   uint64_t time);
/* Before items of CPU use. Returns the number of their segment; or 0, and counts a loss, if there is no room.
 */
uint32_t output_admit_cpu_use(struct output *output, uint64_t time);
void output_cpu_use(struct output *output, const struct cpu_use *use);
/* Whether it would keep a sample now. */
bool output_has_room(const struct output *output);
/* One that xassist has made. */
void output_record(struct output *output, enum record_type type, const struct cursor *fields);
void output_counts(struct output *output, const struct buffer *counts);
const struct kernel_symbols *output_kernel_symbols(const struct output *output);
void output_throttle(struct output *output, uint64_t time, uint32_t event, uint32_t cpu, bool begins);
void output_loss(struct output *output, enum loss_cause cause, uint64_t count, uint64_t since, uint64_t time);
/* To call whenever the agent runs, so that a loss gets its true cause. See starvation_watch. */
void output_watch_for_starvation(struct output *output, uint64_t due);
/* A probed file has a new build, which `route` leads to. Only a host can probe that. */
void output_new_build(struct output *output, const char *path, const char *route);
/* The reader's idea of threads and mappings may be wrong, so the next record starts a segment. */
void output_start_afresh(struct output *output);

/* False once memory has run out. */
bool output_flush(struct output *output);
void output_end(struct output *output, uint64_t time);
