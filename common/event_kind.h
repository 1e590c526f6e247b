/* The kinds of event. A new one is a number here, and a row in the table of event_kind.c. */
#pragma once

#include "common/util.h"

/* Recordings store these numbers. */
enum event_kind {
	EVENT_SAMPLED, /* A timer or counter. */
	EVENT_TRACEPOINT,
	EVENT_PROBE,
	EVENT_SWITCH, /* It has switch records, and no samples. */
	EVENT_WAIT,   /* A thread's stack as it leaves a CPU. */
	/* The waker's stack. Its fields are the woken thread in 4 bytes, and the context in 1. */
	EVENT_WAKING,
	EVENT_KIND_COUNT,
};

/* The parts of the agent that take samples. See target/record/source.h. */
enum source_id {
	SOURCE_PERF,
	SOURCE_COUNT,
};

struct event_traits {
	enum source_id source;
	bool is_hit;        /* The user chose what to trace, and each occurrence is kept with its fields. */
	bool is_scheduling; /* It tells when threads ran and waited, and is no profile of its own. */
	bool needs_exact_times; /* Its samples may be used to measure a duration. */
};

const struct event_traits *event_traits(enum event_kind kind);

static inline bool event_kind_is_scheduling(enum event_kind kind)
{
	return event_traits(kind)->is_scheduling;
}
