/*
 * The one place where a pipeline, a history, a replay and a view are joined. Data flows one way:
 *
 *     entries -> pipeline -+--------------------------+-> view
 *                          +-> history --> replay ----+
 *                          +-> the heap's ledger -----+
 */
#pragma once

#include "host/heap/ledger.h"
#include "host/history/replay.h"
#include "host/profile/pipeline.h"
#include "host/profile/profile.h"

/* When zeroed: every recorded sample, by its period. */
struct analysis_options {
	struct pipeline_options pipeline;
	const struct weight *weight;
	bool prefers_heap; /* Live memory takes that weight's place, if the first input has a heap. */
	bool keeps_trends; /* In the heap's ledger. */
	struct call_choice during;
	bool keeps_history;   /* Even if the view's samples do not need one. */
	bool keeps_cpu_lanes; /* In that history. */
};

struct analysis;

/* The store and whatever the options point to must outlive it. */
struct analysis *analysis_new(struct store *store, const struct analysis_options *options);
void analysis_free(struct analysis *analysis); /* Accepts NULL. What a view kept is then invalid. */

/* An analysis feeds one view, through one of these two. The history gets each entry before the view does. */

/* As pipeline_read. It also fails if an input lacks what the weight or `during` needs. */
bool analysis_read(struct analysis *analysis, const char *const *paths, size_t path_count,
                   struct consumer view, struct error *err);
/* For entries as they arrive. */
struct entry_sink analysis_sink(struct analysis *analysis, struct consumer view);
/*
 * With a sink, samples that are made from spans wait for this call, and so do those of live and peak memory,
 * of which it gives all. Otherwise it gives the view, which must never fail, the time since the last call: up
 * to the newest record, and at most `longest`.
 */
void analysis_catch_up(struct analysis *analysis, uint64_t longest);

/* These two stay in place, and are kept up to date. The history is empty unless it is kept. */
const struct overview *analysis_overview(const struct analysis *analysis);
struct history *analysis_history(struct analysis *analysis);
/* What to show of the samples so far. `profile` may be NULL, and so is the event if none has samples. */
struct selection analysis_selection(const struct analysis *analysis, const struct profile *profile);
