/* A number of bytes over time, in a bounded number of bins. A zeroed one is empty. */
#pragma once

#include "host/base/vec.h"

struct heap_bin {
	int64_t last, highest;
};

struct heap_timeline {
	uint64_t bin_length;       /* In ns. It doubles as the bins run out. */
	VEC(struct heap_bin) bins; /* From time 0, up to the last change. */
};

/* A damaged recording can hold any numbers. */
static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* A time before the last one counts as that. */
void heap_timeline_add(struct heap_timeline *timeline, size_t most_bins, uint64_t time, int64_t change);
/* At the end of the last bin that ends by then. */
int64_t heap_timeline_level(const struct heap_timeline *timeline, uint64_t time);
void heap_timeline_free(struct heap_timeline *timeline);
