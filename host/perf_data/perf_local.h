/*
 * What this machine knows of a perf.data that was made on it. perf lists no build ids in the pipe form, with
 * -z or when it is killed, and otherwise only those of files that were hit.
 */
#pragma once

#include "host/perf_data/perf_header.h"

/* How the kernel told a mapped file from others. */
struct mapped_inode {
	uint32_t major, minor;
	uint64_t number, generation;
};

/*
 * The identity of the file at `path`, if it is the very file that was mapped, and has not changed since
 * `written_at`, in ns since 1970. Otherwise IDENTITY_NONE.
 */
struct identity perf_local_identity(const struct perf_header *header, const char *path,
                                    const struct mapped_inode *inode, uint64_t written_at);

/* Whether the header names this machine and the kernel release that it runs. */
bool perf_local_is_same_system(const struct perf_header *header);
/* Whether that is the build id of the running kernel. */
bool perf_local_runs_kernel(const struct identity *kernel);
/* Empty where the running kernel has none. */
struct cursor perf_local_vdso(void);
