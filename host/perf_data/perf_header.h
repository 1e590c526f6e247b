/* What a perf.data says about itself: in the file form around its records, in the pipe form as records. */
#pragma once

#include "common/error.h"
#include "common/identity.h"
#include "host/base/intern.h"
#include "host/perf_data/perf_events.h"

#define PERF_PIPE_HEADER_SIZE 16

/* A zeroed one is empty. */
struct perf_header {
	struct perf_events events;
	const char *hostname, *kernel_release, *machine; /* NULL if it does not say. */
	uint32_t cpu_count;
	uint64_t clock_time, clock_realtime; /* One moment by both clocks, or 0. */
	bool is_of_directory, is_of_simpleperf;

	struct interner strings;
	struct map build_ids; /* By interned path. */
};

struct perf_layout {
	struct cursor records;
	bool is_unfinished;        /* perf never came back to fill in the header. */
	bool is_cut_short;         /* The file ends among the records. */
	bool has_damaged_features; /* Some of what follows the records is missing or malformed. */
};

/* For input that has perf's magic. Fails if it is of a kind that we do not read. */
bool perf_header_check(struct cursor start, bool *is_pipe, struct error *err);
/* For the file form. Fails if not even its events can be read. */
bool perf_header_read(struct perf_header *header, struct cursor file, struct perf_layout *layout,
                      struct error *err);
/* Takes in one of perf's own records, if it belongs to the header. False if it is malformed. */
bool perf_header_apply(struct perf_header *header, const struct perf_record *record);
void perf_header_free(struct perf_header *header);

/* IDENTITY_NONE if the header lists no build for that path, or several. */
struct identity perf_header_build_id(struct perf_header *header, const char *path);
