/* Cuts a run of bytes into perf's records, and finds its way past damage. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "host/perf_data/perf_format.h"

/* Set the first two and zero the rest. The body of a tracing data record is the data that follows it. */
struct perf_framing {
	bool (*take)(void *context, const struct perf_record *record, struct error *err);
	void *context;

	uint64_t damage_count;
	bool ends_inside_record;

	struct buffer pending;
	uint64_t to_skip;
	bool is_lost;
};

/* For all of the input at once. The records point into `bytes`. */
bool perf_framing_whole(struct perf_framing *framing, struct cursor bytes, struct error *err);

/* For input in pieces. A record lasts for the call that takes it. */
bool perf_framing_feed(struct perf_framing *framing, const void *bytes, size_t size, struct error *err);
bool perf_framing_finish(struct perf_framing *framing, struct error *err);
void perf_framing_free(struct perf_framing *framing);
