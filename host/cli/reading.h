/* What the reading commands share: the input, the filters, and a pipeline set up from them. */
#pragma once

#include "host/cli/store_options.h"
#include "host/history/replay.h"

extern const struct option_group reading_option_group, weight_option_group;

struct reading {
	bool needs_lines;        /* A command that shows source lines sets it before reading_open. */
	bool needs_history;      /* One that reads `replay.history` sets it before reading_run. */
	VEC(const char *) paths; /* Several make one profile. */
	struct store *store;
	struct filter filter;
	struct pipeline *pipeline;
	struct replay replay;
};

/* `reading` starts zeroed but for the first two, and must be closed even after a failure. */
bool reading_open(struct reading *reading, const struct arguments *arguments, struct error *err);
/* The same for the one file at `path`, whatever the arguments name. */
bool reading_open_path(struct reading *reading, const struct arguments *arguments, const char *path,
                       struct error *err);
void reading_close(struct reading *reading);
#define AUTO_READING __attribute__((cleanup(reading_close)))

/* Reads every input, and warns if that gave no samples. */
bool reading_run(struct reading *reading, struct consumer consumer, struct error *err);

/* Leaves `*weight` alone without --weight. */
bool option_weight(const struct arguments *arguments, const struct weight **weight, struct error *err);
