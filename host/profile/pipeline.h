/*
 * Turns a recording's entries, from a file or live, into filtered samples with named frames.
 * Every view and export stands on it; none unwinds or symbolizes for itself.
 */
#pragma once

#include "host/profile/frame.h"
#include "host/profile/overview.h"
#include "host/symbolize/symbolizer.h"

/* `raw` and `frames` last for one call. The event, the name and locations last as long as the pipeline. */
struct resolved_sample {
	const struct sample *raw;
	const struct event *event; /* Its own, which may not be the leader. */
	const char *board;         /* NULL unless several inputs are merged. */
	const char *comm;          /* With a board, "BOARD:NAME". */
	uint64_t elapsed;          /* Since the start of its own recording, in ns. */
	uint64_t duration; /* 0, but for one that stands for a whole stretch of time from `elapsed` on. */
	bool is_off_cpu;
	bool is_filtered_out;       /* Only for a consumer that wants those. */
	const struct frame *frames; /* Innermost first, and so the kernel's before the user's. */
	size_t frame_count;
	enum stack_end end;
	struct module *outermost_module; /* Or NULL. */
};

/* Any function may be NULL. One that returns false ends the reading with `err`. */
struct consumer {
	void *context;
	bool (*event)(void *context, const struct event *event, struct error *err);
	bool (*sample)(void *context, const struct resolved_sample *sample, struct error *err);
	/* A fork, exec, rename or exit, with the thread's name after it. */
	bool (*task)(void *context, const struct entry *entry, const char *comm, struct error *err);
	/* Samples of any thread may be missing here. */
	bool (*loss)(void *context, const struct entry *entry, struct error *err);
	/* Every entry, unfiltered, before any of the above gets it. */
	bool (*entry)(void *context, const struct entry *entry, struct error *err);
	/* After the last entry of each input. */
	bool (*finish)(void *context, struct error *err);
	bool wants_unfiltered; /* It also gets the events and samples that the filter does not pass. */
};

/* Feeds both of `pair`, in order. The array must outlive the result. */
struct consumer consumer_pair(struct consumer pair[2]);

struct pipeline;

/* The store and the filter must outlive it. `filter` may be NULL. */
struct pipeline *pipeline_new(struct store *store, const struct filter *filter);
/* In place of the cached engine, before the first entry. */
void pipeline_adopt_engine(struct pipeline *pipeline, struct unwind_engine *engine);
void pipeline_free(struct pipeline *pipeline); /* Accepts NULL. */
/* Before the first entry. By default there are inline frames, and no lines. */
void pipeline_set_naming(struct pipeline *pipeline, struct naming naming);

/* For entries as they arrive. The consumer sees only what passes the filter. */
struct entry_sink pipeline_sink(struct pipeline *pipeline, struct consumer consumer);
/* Feeds it whole files in turn, with stdin for "-". Damage is a warning; an event that the filter names and
 * every file lacks is an error. */
bool pipeline_read(struct pipeline *pipeline, const char *const *paths, size_t path_count,
                   struct consumer consumer, struct error *err);

/* As a resolved_sample would have it now; and whether the filter passes that thread. */
const char *pipeline_thread_name(struct pipeline *pipeline, uint32_t pid, uint32_t tid, bool *passes);
/* Sets the overview's `shown`. */
void pipeline_show_event(struct pipeline *pipeline, const struct event *event);

const struct overview *pipeline_overview(const struct pipeline *pipeline);
