/* For --heap=probes: makes allocations and frees of the hits in an allocator's functions. */
#pragma once

#include "host/profile/frame.h"
#include "host/profile/overview.h"
#include "host/recording/heap_record.h"

/* A probe is named this, then its function, and then for a return this suffix. */
#define HEAP_PROBE_PREFIX "heap_"
#define HEAP_RETURN_SUFFIX "_end"

/* Its arguments are numbered from 1, and 0 is none. */
struct allocator_function {
	const char *name;
	uint8_t freed_argument, size_argument, count_argument;
	bool hides_address; /* It stores that in memory, and returns 0. */
	bool is_essential;
};

extern const struct allocator_function allocator_functions[]; /* They end with a zeroed one. */

/* A zeroed one is empty. */
struct heap_probes {
	struct map open_calls; /* By thread. */
};

/* What a hit means. Either part may be 0. */
struct probed_change {
	uint64_t freed_block;
	bool has_allocated;
	struct allocation allocation; /* Without a thread's name. */
	const frame_list *frames;     /* Until the next hit. */
	struct stack_ending ending;
};

/* NULL unless it is one of those probes. */
const struct allocator_function *heap_probe_function(const struct event *event);
/* `frames` and `ending` matter only for an entry. */
struct probed_change heap_probes_take(struct heap_probes *probes, const struct event *event,
                                      const struct sample *sample, const frame_list *frames,
                                      struct stack_ending ending);
/* Also after a loss. */
void heap_probes_clear(struct heap_probes *probes);
