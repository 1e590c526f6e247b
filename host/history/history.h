/*
 * What every thread did and when: its spans on and off the CPU, its samples and its timed calls. Filters do
 * not thin it, since one thread's wait is explained by another's doings. It points into the pipeline that fed
 * it.
 */
#pragma once

#include <assert.h>

#include "host/base/intern.h"
#include "host/profile/calls.h"

/* A frame and its callers. Equal stacks are the same pointer. */
struct shared_stack {
	const struct shared_stack *caller; /* NULL for a root, which has no frame. */
	struct frame frame;
	struct stack_ending ending;
};

enum span_state {
	SPAN_RUNNING,
	SPAN_RUNNABLE,
	SPAN_LOCK,
	SPAN_SLEEP,
	SPAN_IO,
	SPAN_OTHER,
	SPAN_UNKNOWN, /* Records were lost. */
	SPAN_STATE_COUNT,
};

/* "running", "runnable", "lock", "sleep", "io", "other" or "unknown". */
const char *span_state_name(enum span_state state);

static inline bool span_state_is_blocked(enum span_state state)
{
	return state >= SPAN_LOCK && state <= SPAN_OTHER;
}

enum wake_source {
	WAKE_UNKNOWN,
	WAKE_THREAD,
	WAKE_TIMER,
	WAKE_INTERRUPT,
	WAKE_SOFTIRQ,
	WAKE_NEVER, /* The wait outlasted the recording. */
};

struct waking {
	enum wake_source source;
	uint32_t cpu;                        /* On which that happened. */
	const struct cpu_user *interrupt;    /* If it was one, and the CPU's lane names it. */
	const struct history_thread *thread; /* Only for WAKE_THREAD. */
	const struct shared_stack *stack;    /* The waker's, or NULL. */
};

/* Monotonic ns; `end` is outside. */
struct interval {
	uint64_t start, end;
};

typedef VEC(struct interval) interval_list;

struct span {
	uint64_t start, end;
	enum span_state state;
	bool met_sample_loss; /* While it runs, its samples do not tell what it did. */
	bool was_under_way;   /* It began before the recording. */
	bool was_woken_early; /* It seems to have been over before it began. Only until it is settled. */
	uint32_t cpu;         /* That it ran on or waited for; or else last ran on. It may be UNKNOWN_CPU. */
	struct thread_name name;
	/* Where it waited. Without a recorded stack, one stand-in frame says why. NULL when running or
	 * unknown. */
	const struct shared_stack *stack;
	struct waking waking; /* What ended a blocked span. */
};

/* Spans recur with only their times changed, so all else is kept once, in the history's `span_kinds`. */
struct packed_spans {
	uint64_t start;
	struct packed_span {
		uint64_t end;
		const struct span *kind;
	} *items;
	size_t count, capacity;
};

/* Equal ones are the same pointer. */
struct sample_kind {
	const struct shared_stack *stack;
	struct thread_name name;
	uint32_t cpu;
};

struct history_sample {
	uint64_t time, period;
	const struct sample_kind *kind;
};

struct history_input {
	size_t number;     /* From 0. */
	const char *board; /* NULL unless several are merged. */
	uint64_t start, end;
	struct interval shown; /* What --time leaves. */
	bool has_switches, has_wait_stacks, has_wakers;
	const struct event *sampled; /* The one whose samples are kept, or NULL. */
	const struct filter *filter;
	struct whole_system whole_system;
	struct cpu_lanes *cpus; /* NULL unless the history keeps them. */
};

/* A reused id is another thread. One that only woke another has no spans. */
struct history_thread {
	const struct history_input *input;
	uint32_t pid, tid;
	struct thread_name name; /* Its last. */
	/* Its spans are in order, and each starts where the last ended. for_each_span_in reads either form.
	 */
	struct packed_spans packed;
	VEC(struct span) spans; /* In their place, if the history keeps CPU lanes. */
	VEC(struct history_sample) samples;
	struct span_builder *builder;
};

struct history_call {
	const struct history_thread *thread;
	const char *function;
	uint64_t start, end;
	char *arguments; /* Escaped. */
	struct thread_name name;
};

/* Set the first two, and zero the rest. */
struct history {
	bool keeps_all_samples; /* Otherwise only those of recordings with switches. */
	bool keeps_cpu_lanes;   /* And unpacks the spans, so that one can be pointed at. */

	VEC(struct history_input *) inputs;
	VEC(struct history_thread *) threads; /* In the order first seen. */
	VEC(struct history_call) calls;       /* In the order of their returns. */
	struct calls pairing;

	struct interner stand_in_names;
	struct map stacks;
	struct map wait_stacks; /* Those of history_wait_stack, by stack and state. */
	struct map span_kinds, sample_kinds, name_numbers;
	struct map wait_kinds, timer_wakings; /* What wait_kind.h has said of each stack. */

	/* Of the input that is being read. */
	struct map live_threads;
	struct thread_name entry_name; /* Of the thread that the latest entry is about. */
	struct losses {
		interval_list samples, switches, tasks;
	} losses;
	uint64_t gap_start, stop_time;
};

/* An input is whole once the consumer's `finish` has been called for it. */
struct consumer history_consumer(struct history *history);
void history_free(struct history *history);
/*
 * For a live view, which times no calls: shows `take` each thread's spans and samples before `time`, and then
 * forgets those, the losses, and the threads that have ended. Spans are valid only during that call.
 */
void history_hand_over(struct history *history, uint64_t time,
                       void (*take)(void *context, const struct history_thread *past), void *context);

/* The one that is being read, or was read last. There must be one. */
static inline struct history_input *history_last_input(const struct history *history)
{
	assert(history->inputs.count > 0);
	return history->inputs.items[history->inputs.count - 1];
}

#define STAND_IN_FILE "[schedule]"

const struct shared_stack *history_stack_of(struct history *history, const struct resolved_sample *sample);
/* Replaces `frames` with the stack's, innermost first. */
void shared_stack_frames(const struct shared_stack *stack, frame_list *frames);
/* A stack of one made-up frame. */
const struct shared_stack *history_stand_in(struct history *history, const char *name);
/* The stack with one more frame, for the wait's kind and place. So even self times tell waits apart. */
const struct shared_stack *history_wait_stack(struct history *history, const struct shared_stack *stack,
                                              enum span_state state);

/* Sorts them, and joins those that touch. */
void intervals_merge(interval_list *intervals);

static inline bool thread_has_spans(const struct history_thread *thread)
{
	return thread->spans.count || thread->packed.count;
}

static inline struct interval interval_overlap(struct interval a, struct interval b)
{
	uint64_t start = MAX_OF(a.start, b.start);
	return (struct interval){ start, MAX_OF(start, MIN_OF(a.end, b.end)) };
}

static inline uint64_t interval_length(struct interval interval)
{
	return interval.end - interval.start;
}

/* What --time leaves of it. */
static inline struct interval call_interval(const struct history_call *call)
{
	return interval_overlap((struct interval){ call->start, call->end }, call->thread->input->shown);
}

static inline struct interval span_interval(const struct span *span)
{
	return (struct interval){ span->start, span->end };
}
