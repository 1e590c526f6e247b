/* The watched processes that a signal killed. */
#pragma once

#include "host/base/map.h"
#include "host/profile/frame.h"
#include "host/unwind/unwind.h"

#define MOST_KEPT_DEATHS 10000

/* Who sent a signal. */
struct signal_sender {
	uint32_t pid;     /* 0 for the kernel, or if it is not known. */
	const char *name; /* NULL if it had ended before the agent could read that. */
	bool is_oom_killer;
};

/* Its names and frames point into the pipeline. */
struct death {
	size_t input; /* How many came before its own. */
	uint32_t pid, tid;
	const char *name, *thread_name;
	uint64_t time, realtime;
	uint32_t signal;
	int32_t code;
	struct signal_sender sender;
	frame_list frames; /* Only of a crash. */
	struct stack_ending ending;
	bool is_filtered_out;
	bool is_in_doubt; /* The process may yet turn out to have handled the signal, and ended by itself. */
};

static inline bool death_is_shown(const struct death *death)
{
	return death->signal && !death->is_filtered_out;
}

/* A zeroed one is empty. */
struct deaths {
	VEC(struct death) list; /* In order. One that was taken back has signal 0. */
	uint64_t uncounted;     /* Those beyond MOST_KEPT_DEATHS. */
	struct map dying;       /* By pid. */
	struct map killed_threads;
};

/* `thread` has the ids, names, time, frames and ending of a sample of EVENT_FATAL_SIGNAL or EVENT_SIGNALLING.
 */
void deaths_take_signal(struct deaths *deaths, enum event_kind kind, const struct sample *sample,
                        struct death thread);
/* Takes any entry. */
void deaths_apply(struct deaths *deaths, const struct entry *entry);
void deaths_free(struct deaths *deaths);
