/* Processes with all their threads at one moment: as they hang, or as they crashed. */
#pragma once

#include "host/history/history.h"
#include "host/recording/thread_dump.h"

struct seen_thread {
	uint32_t tid;
	const char *name;
	struct thread_facts facts;
	struct register_set registers; /* By the process's perf indexes. */
	const struct shared_stack *stack;
	const struct seen_thread *awaited; /* That holds its mutex, or that it joins; or NULL. */
	VEC(struct stack_word) words;      /* Lowest first; only if the looks keep them. */
};

struct look {
	uint32_t pid;
	const char *name;
	struct module *program;       /* Its own file, or NULL. */
	const struct arch *arch;      /* The process's, or NULL. */
	uint64_t count;               /* Of crashes that it stands for. */
	bool is_from_signal;          /* A recording saw it die, so it has one thread and no fault address. */
	VEC(struct mapping) mappings; /* Of the code that its threads point at. */
	VEC(struct seen_thread) threads; /* Never none. One that crashed is the first. */
};

/* Set the first, and zero the rest. It points into the pipeline that fed it. */
struct looks {
	bool keeps_words;
	VEC(struct look) list;

	struct history stacks;
	const struct overview *overview;
	VEC(struct mapping) next_mappings; /* Those that came since the last sample. */
	bool is_in_look;
};

struct consumer looks_consumer(struct looks *looks);
/* After the last sample: adds the crashes that recordings saw, and finds who waits for whom. */
void looks_finish(struct looks *looks);
void looks_free(struct looks *looks);
#define AUTO_LOOKS __attribute__((cleanup(looks_free)))

/* The number of threads in the cycle of waits that starts at this one, if it has the lowest id of them; or 0.
 */
size_t deadlock_length(const struct look *look, const struct seen_thread *thread);
/* Whether one of the innermost `most` user frames has a name that holds the word. */
bool stack_mentions(const struct shared_stack *stack, size_t most, const char *word);

static inline uint64_t look_signal(const struct look *look)
{
	return look->threads.items[0].facts.of[DUMP_SIGNAL];
}

static inline bool thread_has(const struct seen_thread *thread, enum dump_flags flag)
{
	return thread->facts.of[DUMP_FLAGS] & flag;
}
