/* What the host asks of the agent. */
#pragma once

#include "common/identity.h"
#include "common/sample.h"

#define DEFAULT_FREQUENCY 499
#define DEFAULT_STACK_SIZE 32768
#define MIN_STACK_SIZE 8
#define MAX_REALTIME_PRIORITY 99
#define MIN_RING_SIZE (512 * KIB)

enum event_modifiers {
	EXCLUDES_USER = 1,
	EXCLUDES_KERNEL = 2,
	EXCLUDES_HYPERVISOR = 4,
	ON_WHOLE_CPUS = 8, /* It is opened once, and not for each thread. */
};

/* An event to record. Its place in the plan becomes its index in the recording. */
struct event_request {
	enum event_kind kind;
	const char *name;
	uint32_t perf_type;
	uint64_t perf_config; /* The agent looks up a tracepoint's. */
	uint64_t frequency;   /* In Hz; 0 when `period` is set. */
	uint64_t period;
	enum stack_mode stack_mode;
	uint32_t stack_size;
	uint64_t exact_user_regs, intr_regs;
	const uint8_t *host_note;
	size_t host_note_size;

	uint64_t further_configs[2]; /* perf's config1 and config2. */
	unsigned modifiers;
	const char *tracepoint; /* "group:name"; or NULL if that is `name`. */
	const char *filter;     /* For a tracepoint, in the kernel's language; or NULL. */
	/*
	 * For EVENT_SYSCALL, see common/syscall_fields.h. For EVENT_SYSCALL_PATH, the ends of kprobe_events
	 * lines to try, as strings. For an event of SOURCE_ASSISTANT, its question.
	 */
	struct cursor setup;
};

#define SCHEDULING_EVENT_COUNT 3 /* The first of the next, which are about the watched threads. */
#define OFF_CPU_EVENT_COUNT 8
/* One of the events that --off-cpu adds, with stacks like those of `sampled`. */
struct event_request scheduling_event(size_t which, const struct event_request *sampled);

#define DEATH_EVENT_COUNT 3
/* One of the events that tell of deaths. The first has crashes, with stacks like those of `sampled`. */
struct event_request death_event(size_t which, const struct event_request *sampled);

/* A binary to fetch, and a mapping through which it can still be reached if its path no longer leads to it.
 */
struct file_request {
	const char *path;
	struct identity identity;
	uint32_t pid;
	uint64_t address;
};

void file_request_write(struct buffer *out, const struct file_request *request);
struct file_request file_request_read(struct cursor *cur);

#define MAX_PROBES 32768
#define NO_EVENT UINT32_MAX

/* What the agent does at a hit. */
enum probe_job {
	PROBE_SAMPLES,       /* It gives a sample. */
	PROBE_KERNEL_RETURN, /* The same, but as the kernel's return probe. */
	PROBE_ENTRY,         /* A call begins. */
	PROBE_EXIT,          /* A call ends, if it has begun. */
	PROBE_TAIL_CALL,     /* A jump to the entry, so two calls are about to share a return. */
	PROBE_NEW_STACK, /* Go's runtime is about to move a stack. `words[0]` is the top of the new one. */
	PROBE_OLD_STACK, /* It has done so. `words` are the bottom and the top of the old one. */
	PROBE_JOB_COUNT,
};

enum probe_flags {
	PROBE_JOINS_PREVIOUS = 1, /* It can be one of the kernel's events with the probe before it. */
	PROBE_IS_LOOP_HEAD = 2,   /* An entry that one call can pass again. */
	PROBE_IS_SHARED = 4,      /* An exit of other functions too, so a hit with no entry is not ours. */
	PROBE_TELLS_DURATION = 8, /* An exit whose sample's fields end with CALL_DURATION_SIZE bytes of ns. */
	PROBE_IS_SHORT = 16,      /* A breakpoint in code whose instructions may be of 2 bytes. */
};

#define CALL_DURATION_SIZE 8
#define NO_DURATION UINT64_MAX /* The call's entry was not seen. */

/* Where a word is at a probe. */
struct word_place {
	bool is_on_stack;
	uint16_t index; /* Its offset from the stack pointer; or else perf's index of its register. */
};

static inline uint32_t word_place_number(struct word_place place)
{
	return 2U * place.index + place.is_on_stack;
}

/* Reads such a number. */
struct word_place word_place_read(struct cursor *cur);

/* They come by file; and those that join, by offset. */
struct probe_request {
	uint32_t file;  /* Among the plan's. */
	uint32_t event; /* NO_EVENT for one that only the agent needs. */
	enum probe_job job;
	unsigned flags;
	uint64_t file_offset, semaphore_offset;
	const char *arguments; /* The end of its uprobe_events line. */
	const uint8_t *filter; /* BPF instructions. */
	size_t filter_size;
	/*
	 * Unless this is "", the kernel fetches nothing. The agent makes fields of this format from what is
	 * sampled: a word of the process for each place, which is a varint as word_place_number makes it.
	 */
	const char *sampled_format;
	struct cursor sampled_places;

	uint32_t function;          /* The same number at an entry and at its exits. */
	uint32_t frame_size;        /* How far the stack pointer is below where it was at the entry. */
	struct word_place words[2]; /* At an entry or an exit, the first is the return address. */
};

struct plan {
	struct event_request *events;
	size_t event_count;
	struct probe_request *probes; /* At least one for each event that is a probe. */
	size_t probe_count;
	struct file_request *probed_files;
	size_t probed_file_count;
	struct cursor breakpoints; /* QUESTION_BREAKPOINTS, if the probes are those; else empty. */

	/* Lists that end with NULL, and may be NULL when empty. */
	const char **processes; /* Pids or names. */
	const char **threads;
	const char **command;     /* With anything else to watch, it only sets how long. */
	const char **environment; /* Further NAME=VALUE settings for it. */
	uint32_t gated_pid; /* In place of `command`: one that the host holds back until FRAME_STARTED. */
	bool whole_system;
	struct cursor cpus;    /* Those to sample, as varints; or empty for all. */
	bool awaits_processes; /* `processes` are names, which are watched from each exec. */

	uint64_t duration;          /* In ns; 0 for no limit. */
	uint64_t realtime_priority; /* For the agent; or 0. */

	const char *output_path;    /* On the board, for a recording that outlasts the link; else NULL. */
	uint64_t ring_size;         /* 0 keeps all. */
	const char *snapshot_event; /* The name of one whose hits set the ring aside, or NULL. */
};

void plan_write(struct buffer *out, const struct plan *plan);
/* The plan borrows the cursor's bytes. Free it even after a failure. */
bool plan_read(struct cursor *cur, struct plan *plan);
void plan_free(struct plan *plan);

/* Whether such a list of CPUs is empty, or has that one. */
bool cpus_include(struct cursor cpus, uint32_t cpu);

static inline bool list_is_empty(const char *const *list)
{
	return !list || !*list;
}
