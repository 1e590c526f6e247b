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
	EVENT_SYSCALL,       /* A whole call, at its end. See common/syscall_fields.h. */
	EVENT_SYSCALL_STACK, /* The user stack of its thread's next one. */
	/* The samples of these three are thread dumps. See common/format/thread_dump.h. */
	EVENT_THREADS,    /* Each thread of a process, as it hangs or crashes. */
	EVENT_FIRST_WAIT, /* A thread that was waiting as the recording began. */
	EVENT_POLLED,     /* A running thread, stopped by ptrace. A reader takes it for EVENT_SAMPLED. */
	/* These two tell of deaths, and are no profile. They are announced only with a sample. */
	EVENT_FATAL_SIGNAL, /* A thread takes it. The fields are a signal_fields. */
	EVENT_SIGNALLING,   /* A thread sends one that may be fatal. */
	/* These two have heap records. See common/format/heap_record.h. */
	EVENT_HEAP,   /* Its period is the interval in bytes. */
	EVENT_MEMORY, /* In its place, where only resident memory is read. */
	STORED_EVENT_KIND_COUNT,

	/* The rest only feed other records, and are never announced. */
	EVENT_SYSCALL_ENTRY = STORED_EVENT_KIND_COUNT,
	EVENT_SYSCALL_PATH,
	EVENT_CPU_SWITCH, /* These five are open on whole CPUs, whatever is watched. */
	EVENT_IRQ_ENTRY,
	EVENT_IRQ_EXIT,
	EVENT_SOFTIRQ_ENTRY,
	EVENT_SOFTIRQ_EXIT,
	EVENT_COUNTERS, /* All of those of `stat`. */
	EVENT_KIND_COUNT,
};

/* The parts of the agent that take samples. See target/record/source.h. */
enum source_id {
	SOURCE_PERF,
	SOURCE_ASSISTANT,
	SOURCE_MEMORY, /* A second xassist. */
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

static inline bool event_kind_is_of_cpu_use(enum event_kind kind)
{
	return kind >= EVENT_CPU_SWITCH && kind <= EVENT_SOFTIRQ_EXIT;
}

static inline bool event_kind_is_of_death(enum event_kind kind)
{
	return kind == EVENT_FATAL_SIGNAL || kind == EVENT_SIGNALLING;
}

/* Those from which the agent makes the samples of EVENT_SYSCALL. */
static inline bool event_kind_is_part_of_syscall(enum event_kind kind)
{
	return kind == EVENT_SYSCALL || kind == EVENT_SYSCALL_ENTRY || kind == EVENT_SYSCALL_PATH;
}
