/*
 * Every sample, hit and call, thread by thread and in order, for the formats that have a time axis. Times are
 * in ns since the start of the thread's own recording. It points into the pipeline that fed it.
 */
#pragma once

#include "host/base/intern.h"
#include "host/export/numbering.h"
#include "host/export/sample_log.h"
#include "host/history/cpu_tracks.h"
#include "host/profile/calls.h"
#include "host/profile/profile.h"

#define NO_STACK UINT32_MAX

/* A stack is its innermost frame, and the stack of the caller, which has a lower number. */
struct timeline_stack {
	const struct function *function;
	bool is_inlined;
	uint32_t caller; /* Or NO_STACK. */
};

/* A hit, a system call, or a whole call of a --latency function. An entry or a return without its other half
 * is a hit. */
struct mark {
	const struct event *event;
	const char *name;
	char *fields; /* Escaped. For a call, its arguments. */
	uint64_t time, duration;
	bool is_call;
	uint32_t stack; /* NO_STACK if none was recorded. */
};

/* A time in which all of a thread's spans are shown. They stay in the history. */
struct span_run {
	const struct history_thread *source;
	uint64_t start, end;
};

struct timeline_process {
	uint64_t id;
	char *name;
	bool has_own_name;
};

/* When recordings are merged, each one's pids and tids are raised by 10,000,000 more than the last one's. */
struct timeline_thread {
	const struct timeline_process *process;
	uint64_t id;
	size_t input;
	const char *name;          /* As of its last sample or span. */
	struct numbering stacks;   /* Read them with timeline_stack. */
	struct sample_log samples; /* Of every event. */
	VEC(struct mark) marks;    /* By their start. */
	VEC(struct span_run) runs; /* In order. Read them with timeline_spans.h. */
};

struct timeline_track {
	const struct history_input *input;
	uint32_t cpu;
	enum cpu_track_kind kind;
	cpu_track items; /* Never empty. Their times are monotonic. */
};

/* Set the first three, and zero the rest. */
struct timeline {
	const struct weight *weight;
	bool wants_marks;
	bool wants_scheduling; /* The samples of such events, which are otherwise left out. */

	/* Set these two after the last input. */
	const struct overview *overview;
	const struct event *shown; /* Or NULL. */

	/* What had the CPUs. They come from timeline_spans.h. */
	VEC(struct timeline_track) tracks;
	struct map span_stacks; /* The number of a span's stack, by thread and shared stack. */

	size_t input;                          /* The one that is being read. */
	VEC(struct timeline_thread *) threads; /* In the order first seen. */
	struct map threads_by_id, processes;
	struct calls calls;
	struct consumer pairing; /* That of `calls`. */
	struct timeline_thread *returning;
	struct buffer text;
	const struct arch *arch;
	struct interner syscall_names;
};

struct consumer timeline_consumer(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
#define AUTO_TIMELINE __attribute__((cleanup(timeline_free)))

/* Above any pid, since Linux allows 2^22, and it leaves the real one readable. */
#define IDS_PER_INPUT UINT64_C(10000000)

/* Adds it if it is new, and gives it that name. Inputs count from 0. */
struct timeline_thread *timeline_thread(struct timeline *timeline, size_t input, uint32_t pid, uint32_t tid,
                                        const char *comm);
/* Or NULL. */
const struct timeline_thread *timeline_find_thread(const struct timeline *timeline, size_t input,
                                                   uint32_t pid, uint32_t tid);
/* For a process that does not have its main thread's name yet. */
void timeline_suggest_name(struct timeline *timeline, size_t input, uint32_t pid, const char *comm);
/* `frames` are innermost first. */
uint32_t timeline_number_stack(struct timeline_thread *thread, const struct frame *frames, size_t count,
                               enum stack_end end);
struct timeline_stack timeline_stack(const struct timeline_thread *thread, uint32_t number);
/* Such as "cpu-clock on gateway". The caller frees it. */
char *timeline_title(const struct timeline *timeline);
