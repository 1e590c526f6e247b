/* A thread's dump, from a record or a core file, as the entries that any view reads. */
#pragma once

#include "common/format/thread_dump.h"
#include "host/base/vec.h"
#include "host/recording/recording.h"

#define MAX_PATH_SIZE (8 * KIB) /* Of any mapped file in a recording, with its NUL. */

/* What a dump tells beside the stack. It travels as its sample's fields, so a pack keeps it. */
struct thread_facts {
	uint64_t first_time, last_time; /* Of a crash and its repeats, in ns since 1970; or 0. */
	uint64_t of[DUMP_FACT_COUNT];
	const char *program; /* The path of the process's own file, or "". It points into the sample. */
	struct identity program_identity;
};

/* Whatever the fields lack is 0. */
struct thread_facts thread_facts_read(const struct sample *sample);
void thread_facts_write(struct buffer *out, const struct thread_facts *facts);

/* Gives the sample its registers and its pc, from words as ptrace has them. Sets `may_be_wild_call`. */
void sample_take_saved_words(struct sample *sample, const struct register_table *table,
                             const struct register_set *saved, const struct thread_facts *facts);

/* What a sample's stacks point into. A zeroed one is empty. */
struct dumped_words {
	struct stack_copy interrupted;
	VEC(struct stack_word) of[MAX_DUMPED_STACKS];
};

/* These two parts of a dump are parts of a heap record too. `kernel` may be NULL. */
void dumped_user_side_read(struct cursor *cur, const struct arch *kernel, const struct thread_facts *facts,
                           struct sample *sample, struct dumped_words *words);
struct mapping_entry dumped_mapping_read(struct cursor *cur, uint32_t pid);
void dumped_words_free(struct dumped_words *words);

/* What a RECORD_THREAD_DUMP is read with. */
struct dump_source {
	const struct arch *kernel;  /* Or NULL. */
	const uint8_t *event_kinds; /* By index: one more than the kind, or 0. */
	uint64_t time, realtime;    /* Of the entry before it. */
	struct entry_sink sink;
};

/* A malformed record gives no entry, and leaves the cursor failed. False only if the sink fails. */
bool thread_dump_deliver(const struct dump_source *source, struct cursor *record, struct error *err);
