/* The threads that `stat` counts. Their later threads and children inherit the counters. */
#pragma once

#include "common/error.h"
#include "common/plan.h"

/* A zeroed one is empty. */
struct counted_threads {
	struct buffer tids; /* Each is a uint32_t. */
};

/* The command, if there is one; or else those that the plan names. */
bool counted_threads_find(struct counted_threads *threads, const struct plan *plan, uint32_t command,
                          struct error *err);
/* False if there are none, as for the whole system. */
bool counted_threads_have_ended(const struct counted_threads *threads);

static inline size_t counted_thread_count(const struct counted_threads *threads)
{
	return threads->tids.size / sizeof(uint32_t);
}

static inline uint32_t counted_thread(const struct counted_threads *threads, size_t index)
{
	return ((const uint32_t *)threads->tids.data)[index];
}
