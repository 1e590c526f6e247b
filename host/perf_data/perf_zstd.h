/* The compressed records of `perf record -z`: pieces of one zstd stream, which holds ordinary records. */
#pragma once

#include "host/perf_data/perf_framing.h"

/* Set up `framing` and zero the rest. Damage is counted there. */
struct perf_zstd {
	struct perf_framing framing;
	struct ZSTD_DCtx_s *stream;
	bool is_broken;
};

/* Passes on the records that this one completes. Memory does not grow with what it unpacks to. */
bool perf_zstd_take(struct perf_zstd *zstd, const struct perf_record *record, struct error *err);
void perf_zstd_free(struct perf_zstd *zstd);
