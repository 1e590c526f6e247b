/* One of the kernel's perf ring buffers, which any number of one CPU's events can write to. */
#pragma once

#include "common/cursor.h"
#include "target/perf/perf_call.h"

#define RING_RECORD_MAX_SIZE 65536

struct ring {
	int fd; /* Readable when the ring holds enough. */
	int cpu;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	uint64_t last_time;              /* Of the last record taken. */
	uint64_t doubt_start, doubt_end; /* Positions between which records may be missing; or 0. */
	uint64_t lost;                   /* As the ring's own records have told. */
	uint64_t lost_by_closed;         /* As events that are now closed had counted. */
	bool was_last_full; /* Or nearly, and nothing has come since to carry the kernel's report of a loss.
	                     */
};

/* `size` is a power of two, and at least a page. False with errno on failure. */
bool ring_open(struct ring *ring, int cpu, size_t size, size_t enough);
void ring_close(struct ring *ring);
bool ring_connect(const struct ring *ring, int event_fd);

/* Looks for records that the kernel has written since the last call. */
void ring_refresh(struct ring *ring);
/* The time of the oldest record; UINT64_MAX if there is none. */
uint64_t ring_next_time(const struct ring *ring);
/* The oldest record, header and all: in place, or in `scratch` if it wraps. Valid until ring_pop. */
struct cursor ring_front(const struct ring *ring, uint8_t scratch[RING_RECORD_MAX_SIZE]);
void ring_pop(struct ring *ring);
/*
 * As ring_pop. Returns whether a record of up to `largest` bytes may have been dropped right after this one.
 * The kernel says so only with its next record, which may never come.
 */
bool ring_pop_watching(struct ring *ring, size_t largest);

/* Every event has these, so that a record's time and source can be found before its event is known. */
#define COMMON_SAMPLE_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
