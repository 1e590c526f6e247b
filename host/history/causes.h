/* Time summed by what was done with it; and waits traced back to the threads that held them up. */
#pragma once

#include "host/history/takers.h"

/*
 * The time that threads of one name spent in one state, in one of the program's own functions. Time for which
 * something else had their CPU is summed by that instead, wherever they were.
 */
struct cause {
	const char *comm;
	const struct history_thread *thread; /* NULL if there were several. */
	enum span_state state;
	uint64_t ns;
	const struct shared_stack *stack; /* From the callers under which most of it was spent. */
	uint64_t stack_ns;

	struct taking taking;
	bool has_several_takers;                /* Of one name and priority. */
	const struct shared_stack *taker_stack; /* In the function with most of their samples; or NULL. */
	uint64_t taker_samples;
};

/* A zeroed one is empty. */
struct causes {
	VEC(struct cause *) list; /* Heaviest first, once sorted. */
	uint64_t ns, by_state[SPAN_STATE_COUNT];
	struct map by_key, places, takers, by_callers, by_taker_function;
};

struct share_sink causes_sink(struct causes *causes);
void causes_sort(struct causes *causes);
void causes_free(struct causes *causes);
#define AUTO_CAUSES __attribute__((cleanup(causes_free)))

#define MAX_WAKER_CHAIN 16

/* Waits, of which each after the first is that of the thread that ended the one before. */
struct chain {
	const struct span *waits[MAX_WAKER_CHAIN];
	size_t length;
	const struct history_thread *origin; /* Whose the first one is. */
};

/*
 * Who was being waited for, and when. Time in which a thread waited for another thread is that other's, and
 * so on through fellow victims, down to one that ran, or waited for a CPU, a timer or a device. A zeroed one
 * is empty.
 */
struct wait_trace {
	VEC(struct awaited *) threads;
	struct map by_thread;
};

/* The history must keep CPU lanes. */
void wait_trace_add(struct wait_trace *trace, const struct history_thread *thread, struct interval interval);
/* What they did then. It adds up to the time that was added, where the threads have spans. */
void wait_trace_share_out(const struct wait_trace *trace, struct history *history, struct share_sink sink);
/* The way to the thread that has most of the time. It is empty if that was no other thread. */
struct chain wait_trace_main_chain(const struct wait_trace *trace);
void wait_trace_free(struct wait_trace *trace);
#define AUTO_WAIT_TRACE __attribute__((cleanup(wait_trace_free)))
