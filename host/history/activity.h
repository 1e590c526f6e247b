/* Shares out a thread's time, in some intervals, among the stacks at which it was spent. */
#pragma once

#include "host/history/span_list.h"

/* What had the CPU that a thread wanted. */
struct taking {
	const struct cpu_user *taker; /* NULL if nothing did, or nothing is known. */
	const struct cpu_user *host;  /* The kernel's thread in which that soft interrupt ran; or NULL. */
	/* If the thread held a lock: the one that waited for it, and is stronger than the taker. */
	const struct cpu_user *inverted;
};

struct share {
	const struct history_thread *thread;
	struct thread_name name;
	enum span_state state;
	const struct shared_stack *stack; /* Never NULL: a stand-in says what is not known. */
	uint64_t time, ns;
	const struct span
		*span; /* NULL for a sample. Otherwise this is the part of it that starts at `time`. */
	uint32_t cpu;
	struct taking taking;
};

struct share_sink {
	void (*take)(void *context, const struct share *share);
	void *context;
};

/*
 * The shares add up to the thread's spans in the intervals, and time that two intervals cover counts twice.
 * Switches tell exactly how long it ran, and that is divided evenly among the samples taken then. Without
 * switches, a sample stands for its period.
 */
void share_out(struct history *history, const struct history_thread *thread, const interval_list *intervals,
               struct share_sink sink);

/* The thread's samples in the interval are those from `*first` up to the result. */
size_t samples_within(const struct history_thread *thread, struct interval interval, size_t *first);
