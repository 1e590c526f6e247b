/* What the reading commands share: the input, the filters, and an analysis set up from them. */
#pragma once

#include "host/cli/store_options.h"
#include "host/history/analysis.h"
#include "host/text/annotate_source.h"

extern const struct option_group reading_option_group, weight_option_group;

struct reading {
	/* The command sets these, and zeroes the rest. */
	bool needs_lines;     /* It shows source lines. */
	bool needs_history;   /* It reads the analysis's history. */
	bool needs_cpu_lanes; /* Also what had each CPU. */
	bool prefers_heap;    /* Without --weight, live memory is the default for a heap. */
	bool needs_trends;
	const struct weight *weight; /* Its default, or NULL for the period; then as --weight says. */

	VEC(const char *) paths; /* Several make one profile. */
	struct store *store;
	struct filter filter;
	struct call_choice during;
	struct analysis *analysis;
};

/* `reading` must be closed even after a failure. */
bool reading_open(struct reading *reading, const struct arguments *arguments, struct error *err);
/* The same for the one file at `path`, whatever the arguments name. */
bool reading_open_path(struct reading *reading, const struct arguments *arguments, const char *path,
                       struct error *err);
void reading_close(struct reading *reading);
#define AUTO_READING __attribute__((cleanup(reading_close)))

/* Reads every input, and warns if that gave no samples. */
bool reading_run(struct reading *reading, struct consumer consumer, struct error *err);

/* Appends the options that leave samples out, each after a blank, as raw bytes. */
void describe_given_filters(struct buffer *out, const struct arguments *arguments);
/* Adds each --source-dir and --source-map. */
bool option_source_search(const struct arguments *arguments, struct source_search *search, struct error *err);
/* Leaves `*weight` alone without --weight. */
bool option_weight(const struct arguments *arguments, const struct weight **weight, struct error *err);
