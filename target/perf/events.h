/* The perf events of one recording, and the rings that they write to. */
#pragma once

#include "common/error.h"
#include "target/base/cpus.h"
#include "target/base/event_state.h"
#include "target/perf/ring.h"

#define SAMPLE_RING_SIZE (2 * MIB)
#define TASK_RING_SIZE (256 * KIB)

/* Each CPU has one of each, so that a flood of one kind of record cannot push out another. */
enum ring_kind {
	RING_OF_TASKS,
	RING_OF_SAMPLES,
	RING_OF_SWITCHES, /* The rest are there only if an event needs them. */
	RING_OF_CPU_USE,
	RING_OF_SYSCALLS,
	RING_KIND_COUNT,
};

/* One event, open on one CPU for one thread and its descendants, or for the whole system. */
struct event_handle {
	uint64_t id;
	uint64_t time_enabled; /* At the last look. */
	int fd;                /* -1 once its event has been removed. */
	uint32_t attachment;   /* Counts from 1, once for each thread attached to. */
	uint16_t event;        /* Its place in the list. */
	uint16_t ring;
	bool is_for_whole_cpu;
	bool tells_of_end;           /* It hangs up when a sampled thread and its descendants have ended. */
	bool is_for_outsiders;       /* See events_attach_outside_wakers. */
	bool brings_news, has_alarm; /* See alarms.h. */
};

struct event_counts {
	uint64_t count, time_enabled, lost;
};

/* All zero if the kernel does not answer. */
struct event_counts event_handle_read(const struct event_handle *handle);

/* One of the kernel's events, which may be open many times. */
struct kernel_event {
	struct event_state *state; /* For the one that reports on tasks, the first other one's. */
	struct perf_event_attr attr;
	bool is_late; /* It was added after the attaching, so it is open on whole CPUs, whatever is watched.
	               */
};

#define TASK_EVENT 0

struct events {
	struct kernel_event *list;
	size_t count;
	struct perf_event_attr outside_attr;

	uint8_t ring_kinds[RING_KIND_COUNT];
	struct ring *rings;           /* In that order, and then by CPU. */
	size_t cpu_count, ring_count; /* Offline CPUs have rings too. */
	size_t online_count;
	struct cursor sampled_cpus; /* As in a plan. */
	size_t late_count;
	size_t cpus_without_counter; /* For the event that is being opened. */
	int last_without_counter;

	struct buffer handles;      /* By id. */
	struct buffer for_each_cpu; /* What to open on a CPU that comes online. */
	size_t ended_count;
	uint32_t attachment_count;
	uint64_t most_open; /* What fits in their budget of the kernel's memory, inherited ones included. */
	bool is_on_whole_cpus;
};

/* A flag beside a bit for each further kind of ring. Otherwise a ring is readable once it is a quarter full.
 */
#define EVENTS_TELL_OF_TASKS_AT_ONCE (1U << RING_KIND_COUNT)

enum ring_kind ring_kind_for(enum event_kind kind);

/* Every thread takes descriptors on every CPU. */
void events_raise_file_limit(void);
/* Opens the rings. `name` is for a refusal. Call events_close even after a failure. */
bool events_open(struct events *events, const char *name, unsigned flags, struct error *err);
/* Adds an event to those that events_attach opens. The state must outlive `events`. */
bool events_add(struct events *events, struct event_state *state, struct error *err);
/* Adds one to a running recording, and enables it. */
bool events_add_late(struct events *events, struct event_state *state, struct error *err);
/* Closes an event everywhere. Its records that are still in the rings can be read. */
void events_remove(struct events *events, struct event_state *state);
void events_close(struct events *events);

/* Whether the kernel's memory for following that many threads is within the budget. */
bool events_fit(const struct events *events, size_t thread_count);
/* Leaves those on whole CPUs. The others' records that are still in the rings cannot be read. */
void events_close_those_of_threads(struct events *events);

enum attach_flags {
	ATTACH_TASKS_ONLY = 1, /* Follow its mappings, but take no samples. */
	ATTACH_ON_EXEC = 2,    /* The events enable themselves. */
};

/* `tid` is -1 for the whole system. Fails with ERROR_NOT_FOUND if the thread has ended. */
bool events_attach(struct events *events, int tid, unsigned flags, struct error *err);

/*
 * Events on some threads miss the wake-ups that come from elsewhere. This adds those of every CPU, enabled,
 * and without user stacks.
 */
bool events_attach_outside_wakers(struct events *events, struct error *err);

static inline struct perf_event_attr *events_attr_of(struct events *events, const struct event_handle *handle)
{
	return handle->is_for_outsiders ? &events->outside_attr : &events->list[handle->event].attr;
}

void events_enable_tasks(const struct events *events);
void events_enable_samples(const struct events *events);
void events_disable(const struct events *events);

struct event_handle *events_handles(const struct events *events, size_t *count);
struct event_handle *events_find_handle(const struct events *events, uint64_t id);
/* Whether every sampled thread has ended, and all its descendants too. */
bool events_all_ended(struct events *events);
/* What the kernel has dropped from a ring, reported or not; 0 before Linux 6.0. */
uint64_t events_lost_from(const struct events *events, size_t ring);
/*
 * Gives each CPU that has come online its whole-CPU events, and returns whether there was one. The events
 * must be enabled, and the rings drained since the last call.
 */
bool events_follow_cpus(struct events *events);
bool events_see_kernel(const struct events *events);

static inline enum ring_kind events_ring_kind(const struct events *events, size_t ring)
{
	return events->ring_kinds[ring / events->cpu_count];
}
