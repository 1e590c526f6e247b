/* Writes a recording to the board's own disk, within a size if it is a ring, and never fills that disk. */
#pragma once

#include "target/record/output.h"
#include "target/spool/spool_files.h"

/* What is left free on the disk; and of memory, where the disk is that. */
#define DISK_RESERVE (8 * MIB)
#define SYNC_INTERVAL (2 * NS_PER_S)
#define SNAPSHOT_AFTERMATH NS_PER_S
#define MOST_AFTERMATH_PARTS 4

struct spool {
	const char *path;
	uint64_t ring_size; /* 0 for one file. */
	int fd, folder, preamble;
	bool is_stream, is_in_memory, is_dirty;
	bool has_ended; /* It takes no more, and has said why. */
	bool has_failed;
	pid_t syncer;
	uint64_t last_sync;

	/* The parts from `oldest` to `newest` are the ring. Any before those are snapshots. */
	uint32_t oldest, newest;
	uint64_t sizes[2 * RING_PARTS], ring_bytes, preamble_bytes;
	bool wants_segment;
	unsigned snapshots, aftermath_parts;
	uint64_t aftermath_end; /* Until then, parts that end belong to a snapshot; or 0. */
};

/* `path` must outlive it. "-" is stdout. Nothing changes on the disk until the first block. */
bool spool_open(struct spool *spool, const char *path, uint64_t ring_size, struct error *err);
struct output_sink spool_sink(struct spool *spool);
bool spool_awaits_sync(const struct spool *spool);
/* Call it after each write, and often while a sync is awaited. It never waits for the disk. */
void spool_tend(struct spool *spool);
/* Keeps what the ring holds, and what follows for a moment, from being overwritten. It has all up to `time`.
 */
void spool_snapshot(struct spool *spool, uint64_t time);
/* Waits until all is on the disk. */
void spool_close(struct spool *spool);
