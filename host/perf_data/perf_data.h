/* Reads a perf.data, in file or pipe form. It may be damaged or hostile; see docs/perf-data.md. */
#pragma once

#include "host/recording/recording.h"

/* What supplies the things that a perf.data leaves out. With a zeroed one, no file is looked at. */
struct perf_surroundings {
	struct store *store;
	uint64_t written_at; /* In ns since 1970. A file of this machine that is newer is not the one that
	                        ran. */
};

#define PERF_DIRECTORY_ADVICE "perf's directory form is not supported. Record without --threads and --kcore"

/* Whether input that starts so is perf's, though perhaps of a kind that is refused. It needs 8 bytes. */
bool perf_data_has_magic(const void *bytes, size_t size);

/* As recording_read. Samples point into `bytes`, unless they are compressed. */
bool perf_data_read_memory(const void *bytes, size_t size, const struct perf_surroundings *surroundings,
                           struct entry_sink sink, struct recording_facts *facts, struct error *err);

/*
 * `start` is what has been read from `fd` already. A regular file is mapped. From a pipe, the pipe form is
 * read as it arrives, and the file form is first copied to a temporary file. `store` may be NULL.
 */
bool perf_data_read_fd(int fd, struct cursor start, struct store *store, struct entry_sink sink,
                       struct recording_facts *facts, struct error *err);
