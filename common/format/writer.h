/*
 * Writes a recording, a block at a time. The caller announces what a sample needs before it writes the
 * sample, and again in each segment. docs/internals/format.md gives the fields.
 */
#pragma once

#include "common/format/block.h"
#include "common/format/record_kinds.h"
#include "common/identity.h"
#include "common/sample.h"

struct writer;

/* Gets each block whole. */
struct block_sink {
	void (*write)(void *context, enum block_kind kind, const uint8_t *block, size_t size);
	void *context;
};

struct preamble {
	uint64_t recording_id;
	const char *arch_name, *hostname, *kernel_release;
	uint32_t page_size, cpu_count;
	uint64_t auth_mask;
	uint8_t pc_register, sp_register;
	uint64_t time_unit;
	const uint8_t *vdso; /* Or NULL. */
	size_t vdso_size;
	struct whole_system whole_system;
};

struct task_record {
	uint64_t time;
	uint32_t pid, tid, parent_pid, parent_tid;
	const char *name;
};

/* Writes the preamble, twice. NULL when out of memory. */
struct writer *writer_new(const struct preamble *preamble, struct block_sink sink);
void writer_free(struct writer *writer);
/* True once memory has run out; nothing is written after that. */
bool writer_failed(const struct writer *writer);

void writer_begin_segment(struct writer *writer, uint64_t time, uint64_t realtime);
/* Ends the block, so that all that was written reaches the sink. A block also ends when it is large. */
void writer_flush(struct writer *writer);

void writer_event(struct writer *writer, const struct event_info *event);
void writer_vdso(struct writer *writer, const uint8_t *image, size_t size);
/* Returns the number by which this segment's mappings name the file. */
uint32_t writer_file(struct writer *writer, const char *path, const struct identity *identity);
void writer_mapping(struct writer *writer, uint32_t pid, uint64_t start, uint64_t end, uint64_t file_offset,
                    uint32_t file);
void writer_kernel_symbol(struct writer *writer, uint64_t start, uint64_t end, const char *name,
                          const char *module);
void writer_jit_symbol(struct writer *writer, uint32_t pid, uint64_t start, uint64_t end,
                       uint64_t offset_in_function, const char *name);
/* `type` is RECORD_THREAD, _FORK, _EXEC, _RENAME or _EXIT. */
void writer_task(struct writer *writer, enum record_type type, const struct task_record *task);
/* The stack must be sparse. False if memory ran out, which costs only this sample. */
bool writer_sample(struct writer *writer, const struct sample *sample);
void writer_switch(struct writer *writer, uint64_t time, const struct switch_record *change);
void writer_cpu_use(struct writer *writer, const struct cpu_use *use);
/* One that xassist has made. */
void writer_record(struct writer *writer, enum record_type type, const struct cursor *fields);
void writer_loss(struct writer *writer, uint64_t since, uint64_t time, enum loss_cause cause, uint64_t count);
void writer_throttle(struct writer *writer, uint64_t time, uint32_t event, uint32_t cpu, bool begins);
/* Marks the recording as finished, and flushes. */
void writer_end(struct writer *writer, uint64_t time);
