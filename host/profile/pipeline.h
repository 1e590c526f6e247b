/*
 * Turns a recording's entries, from a file or live, into filtered samples with named frames.
 * No view unwinds or symbolizes for itself. Commands reach it through host/history/analysis.h.
 */
#pragma once

#include "host/profile/consumer.h"
#include "host/symbolize/symbolizer.h"

/* When zeroed: no filter, inline frames, no lines, and the cached engine. */
struct pipeline_options {
	const struct filter *filter;
	struct naming naming;
	bool uses_libunwind;
};

struct pipeline;

/* The store and the filter must outlive it. */
struct pipeline *pipeline_new(struct store *store, const struct pipeline_options *options);
void pipeline_free(struct pipeline *pipeline); /* Accepts NULL. */

/* For entries as they arrive. The consumer sees only what passes the filter. */
struct entry_sink pipeline_sink(struct pipeline *pipeline, struct consumer consumer);
/* Feeds it whole files in turn, with stdin for "-". Damage is a warning; an event that the filter names and
 * every file lacks is an error. */
bool pipeline_read(struct pipeline *pipeline, const char *const *paths, size_t path_count,
                   struct consumer consumer, struct error *err);

/* It stays in place, and is kept up to date, as long as the pipeline. */
const struct overview *pipeline_overview(const struct pipeline *pipeline);
