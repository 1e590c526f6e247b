#include "host/heap/timeline.h"

#include "common/util.h"

#define FIRST_BIN_LENGTH (125 * NS_PER_US)

static void halve(struct heap_timeline *timeline)
{
	struct heap_bin *bins = timeline->bins.items;
	for (size_t i = 0; i < timeline->bins.count; i++)
		bins[i / 2] =
			(struct heap_bin){ bins[i].last, i % 2 ? MAX_OF(bins[i / 2].highest, bins[i].highest)
			                                       : bins[i].highest };
	timeline->bins.count = (timeline->bins.count + 1) / 2;
	timeline->bin_length *= 2;
}

void heap_timeline_add(struct heap_timeline *timeline, size_t most_bins, uint64_t time, int64_t change)
{
	timeline->bin_length = timeline->bin_length ?: FIRST_BIN_LENGTH;
	while (time / timeline->bin_length >= most_bins)
		halve(timeline);
	int64_t level = timeline->bins.count ? timeline->bins.items[timeline->bins.count - 1].last : 0;
	while (timeline->bins.count <= time / timeline->bin_length)
		vec_push(&timeline->bins, (struct heap_bin){ level, level });
	struct heap_bin *bin = &timeline->bins.items[timeline->bins.count - 1];
	bin->last = wrapping_sum(level, change);
	bin->highest = MAX_OF(bin->highest, bin->last);
}

int64_t heap_timeline_level(const struct heap_timeline *timeline, uint64_t time)
{
	size_t count = timeline->bins.count ? MIN_OF(time / timeline->bin_length, timeline->bins.count) : 0;
	return count ? timeline->bins.items[count - 1].last : 0;
}

void heap_timeline_free(struct heap_timeline *timeline)
{
	vec_free(&timeline->bins);
	timeline->bin_length = 0;
}
