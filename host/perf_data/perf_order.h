/*
 * Puts records in order of time. perf empties one CPU's ring after another, and marks the end of each round.
 * What it reads two rounds later is newer than all that it had read, so only two rounds need to be held.
 */
#pragma once

#include "common/error.h"
#include "host/perf_data/perf_events.h"

struct timed_record {
	uint64_t time, sequence;
	struct perf_event *event;
	const uint8_t *body;
	uint32_t type;
	uint16_t misc, size;
	bool is_copy;
};

static inline struct perf_record timed_record_contents(const struct timed_record *timed)
{
	return (struct perf_record){ timed->type, timed->misc, cursor_over(timed->body, timed->size) };
}

/* Set the first three and zero the rest. While `take` runs, `held` is sorted. */
struct perf_order {
	bool (*take)(void *context, const struct timed_record *record, struct error *err);
	/* Holds it back, with all that follows, until the end or until too much is held. */
	bool (*must_wait)(void *context, const struct timed_record *record);
	void *context;

	VEC(struct timed_record) held;
	size_t held_bytes;
	uint64_t sequence, last_time, newest, newest_of_last_round;
	size_t unsorted_count;
	size_t count_for_next_try; /* After a wait, so that a long one does not sort in every round. */
};

/* The record is copied unless its bytes outlast the queue. When too much is held, the older half goes. */
bool perf_order_add(struct perf_order *order, const struct perf_record *record, struct perf_event *event,
                    bool is_lasting, struct error *err);
bool perf_order_end_round(struct perf_order *order, struct error *err);
bool perf_order_finish(struct perf_order *order, struct error *err);
void perf_order_free(struct perf_order *order);
