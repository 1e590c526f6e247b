/* QUESTION_DUMPS. Its three kinds of event have a file each. */
#pragma once

#include "target/dump/live_dump.h"
#include "target/dump/named_threads.h"

struct dump_job {
	uint64_t event_index;
	struct cursor rules;
	struct plan plan;
	const struct event_request *event;
	struct named_threads threads;
};

void serve_dumps(struct cursor *question);

/* Each tells the agent when it is ready. */
void dump_all_threads(struct dump_job *job);
void dump_first_waits(struct dump_job *job);
void poll_running_threads(struct dump_job *job);

typedef bool thread_visitor(void *context, struct process_view *view, uint32_t tid, bool is_first);
/* The job's threads, process by process, and never our own. It stops if `visit` returns false. */
void each_job_thread(const struct dump_job *job, thread_visitor *visit, void *context);
/* With the vDSO of a 32-bit program, if it needs that. */
bool send_live_dump(const struct dump_job *job, const struct thread_dump *dump, struct process_view *view,
                    uint64_t time, uint64_t period);
uint64_t own_cpu_time(void); /* In ns. */
