/* The threads that a plan names, as they are now. */
#pragma once

#include "common/error.h"
#include "common/plan.h"

/* A zeroed one is empty. */
struct named_threads {
	struct buffer tids; /* Each is a uint32_t. */
};

/* The command, if there is one; or else those that the plan names. */
bool named_threads_find(struct named_threads *threads, const struct plan *plan, uint32_t command,
                        struct error *err);
bool named_threads_include(const struct named_threads *threads, uint64_t id);
/* Unless it is there already. */
void named_threads_add(struct named_threads *threads, uint32_t id);

/* Any that lives in the process of that thread, which may have ended before the others; or 0. */
uint32_t living_thread_of(uint32_t tid);
/* False if there are none, as for the whole system. */
bool named_threads_have_ended(const struct named_threads *threads);

static inline size_t named_thread_count(const struct named_threads *threads)
{
	return threads->tids.size / sizeof(uint32_t);
}

static inline uint32_t named_thread(const struct named_threads *threads, size_t index)
{
	return ((const uint32_t *)threads->tids.data)[index];
}
