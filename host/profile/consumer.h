/*
 * What takes samples, from the pipeline or from a replay. It is given all that it needs, and never calls
 * whatever feeds it.
 */
#pragma once

#include "host/process/lineage.h"
#include "host/profile/frame.h"
#include "host/profile/overview.h"
#include "host/profile/weight.h"

/* `raw` and `frames` last for one call. The event, the name and locations last as long as the pipeline. */
struct resolved_sample {
	const struct sample *raw;
	const struct event *event; /* Its own, which may not be the leader. */
	struct lineage *process;   /* Only for a recorded sample of a whole system. Hold it to keep it. */
	const char *board;         /* NULL unless several inputs are merged. */
	const char *comm;          /* With a board, "BOARD:NAME". */
	uint64_t elapsed;          /* Since the start of its own recording, in ns. */
	uint64_t duration; /* 0, but for one that stands for a whole stretch of time from `elapsed` on. */
	/* These three are only of the samples that a heap's ledger makes. */
	uint64_t further_samples; /* That it stands for too. */
	double variance;          /* Of its period. */
	uint64_t freed_at;        /* Elapsed, if it tells of a block that is gone; else 0. */
	bool is_off_cpu;
	bool is_filtered_out;       /* Only for a consumer that wants those. */
	const struct frame *frames; /* Innermost first, and so the kernel's before the user's. */
	size_t frame_count;
	enum stack_end end;
	struct module *outermost_module; /* Or NULL. */
};

/* A thread's name at some time, as in a resolved_sample, and whether the filters pass it. */
struct thread_name {
	const char *comm;
	bool passes;
};

/* Each level adds to the one before. Names cost time, so a consumer gets only those that it asks for. */
enum entry_names {
	NAMES_NONE,
	NAMES_OF_THREADS,
	NAMES_OF_PROCESSES,
};

struct resolved_entry {
	const struct entry *raw;
	const struct overview *overview;

	/* For a sample, switch, fork, exec, rename or exit: its thread after it, and a fork's parent. */
	struct entry_thread {
		struct thread_name name; /* The parent's only with NAMES_OF_PROCESSES. */
		struct thread_name
			main_name; /* Of its process's first thread; only with NAMES_OF_PROCESSES. */
	} thread, parent;
};

/* Any function may be NULL. One that returns false ends the reading with `err`. */
struct consumer {
	void *context;
	/* Before the first entry of each input. */
	void (*begin)(void *context, const struct overview *overview);
	/* Every entry, unfiltered, before any of the next six gets it. */
	bool (*entry)(void *context, const struct resolved_entry *entry, struct error *err);
	bool (*event)(void *context, const struct event *event, struct error *err);
	bool (*sample)(void *context, const struct resolved_sample *sample, struct error *err);
	/* A sample that tells of a death, unfiltered. Not for one in a consumer_list. */
	bool (*signal)(void *context, const struct resolved_sample *sample, struct error *err);
	/* The samples of every weight of the heap, whichever is chosen. Only an analysis calls it. */
	void (*heap_sample)(void *context, enum heap_measure measure, const struct resolved_sample *sample);
	/* A fork, exec, rename or exit, with the thread's name after it. */
	bool (*task)(void *context, const struct entry *entry, const char *comm, struct error *err);
	/* Samples of any thread may be missing here. */
	bool (*loss)(void *context, const struct entry *entry, struct error *err);
	/* Records of every kind are missing here. */
	void (*gap)(void *context);
	/* After the last entry of each input. */
	bool (*finish)(void *context, const struct overview *overview, struct error *err);

	bool wants_unfiltered; /* It also gets the events and samples that the filter does not pass. */
	enum entry_names wants_names;
};

/* These two give it nothing that it does not want. */
static inline bool consumer_give_event(const struct consumer *consumer, const struct event *event,
                                       struct error *err)
{
	if (!consumer->event || (!event->passes_filter && !consumer->wants_unfiltered))
		return true;
	return consumer->event(consumer->context, event, err);
}

static inline bool consumer_give_sample(const struct consumer *consumer, const struct resolved_sample *sample,
                                        struct error *err)
{
	if (!consumer->sample || (sample->is_filtered_out && !consumer->wants_unfiltered))
		return true;
	return consumer->sample(consumer->context, sample, err);
}

struct consumer_list {
	struct consumer items[4];
	size_t count;
};

/* Feeds each of them in order, with what that one wants. The list must outlive the result. */
struct consumer consumer_of_list(struct consumer_list *list);
