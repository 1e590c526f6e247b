/* What the host asks of the agent. */
#pragma once

#include "common/identity.h"
#include "common/sample.h"

#define DEFAULT_FREQUENCY 499
#define DEFAULT_STACK_SIZE 32768
#define MIN_STACK_SIZE 8
#define MIN_RING_SIZE (512 * KIB)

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
};

#define SCHEDULING_EVENT_COUNT 3
/* One of the events that --off-cpu adds, with stacks like those of `sampled`. */
struct event_request scheduling_event(size_t which, const struct event_request *sampled);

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

struct probe_request {
	uint32_t event;
	struct file_request file;
	uint64_t file_offset, semaphore_offset;
	bool is_return;
	const char *arguments; /* The end of its uprobe_events line. */
	const uint8_t *filter; /* BPF instructions. */
	size_t filter_size;
};

struct plan {
	struct event_request *events;
	size_t event_count;
	struct probe_request *probes; /* One for each event that is a probe. */
	size_t probe_count;

	/* Lists that end with NULL, and may be NULL when empty. */
	const char **processes; /* Pids or names. */
	const char **threads;
	const char **command; /* With anything else to watch, it only sets how long. */
	uint32_t gated_pid;   /* In place of `command`: one that the host holds back until FRAME_STARTED. */
	bool whole_system;
	bool awaits_processes; /* `processes` are names, which are watched from each exec. */

	uint64_t duration; /* In ns; 0 for no limit. */

	const char *output_path;    /* On the board, for a recording that outlasts the link; else NULL. */
	uint64_t ring_size;         /* 0 keeps all. */
	const char *snapshot_event; /* The name of one whose hits set the ring aside, or NULL. */
};

void plan_write(struct buffer *out, const struct plan *plan);
/* The plan borrows the cursor's bytes. Free it even after a failure. */
bool plan_read(struct cursor *cur, struct plan *plan);
void plan_free(struct plan *plan);

static inline bool list_is_empty(const char *const *list)
{
	return !list || !*list;
}
