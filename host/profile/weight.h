/* What a view can sum. A new weight is an entry of the table in weight.c, and a word in the help. */
#pragma once

#include "host/base/human.h"
#include "host/profile/overview.h"

struct unit {
	const char *name;   /* In JSON. */
	const char *symbol; /* After a number, and in a flame graph's data. */
	const char *pprof_name, *speedscope_name;
	/* For the columns of a comparison. NULL for a plain number. */
	struct human_text (*compared_text)(double amount);
};

extern const struct unit unit_samples, unit_nanoseconds, unit_bytes, unit_calls;
extern const struct unit unit_events; /* Such as cycles or page faults. */

enum heap_measure {
	HEAP_NOT_MEASURED,
	HEAP_LIVE,
	HEAP_PEAK,
	HEAP_ALLOCATED,
	HEAP_ALLOCATIONS,
	HEAP_MEASURE_COUNT,
};

struct weight {
	const char *name;        /* After --weight. */
	const struct unit *unit; /* NULL for that of the event's period. */

	/* Each input must have an event of this kind, unless `option` is NULL. */
	struct {
		enum event_kind kind;
		const char *option; /* Of `record`, which adds that event. */
	} needs;

	/* How a sample is weighed. By default it is a recorded one, and weighs its period. */
	bool counts_samples;     /* Each weighs 1. */
	bool is_of_spans;        /* The samples are made from the history, and weigh their time. */
	bool leaves_out_running; /* Of those. */
	enum heap_measure
		of_heap; /* The samples are made by the heap's ledger, and their sums are estimates. */
	bool is_uneven;  /* They differ so much that their count means nothing. */

	/* How a sum is printed. Without `text`, views print a count of samples in its place. */
	struct human_text (*text)(uint64_t sum);
	const char *heading; /* Of its column. */
	const char *words;   /* As in "1.50 s of WORDS". */

	/* How it is exported. */
	uint64_t folded_unit;  /* If not 0, a folded line counts these, and is left out if it has none. */
	const char *page_name; /* On the flame graph's switch between weights. */
};

/* In the order in which messages list them, and ending with NULL. */
extern const struct weight *const weight_table[];
/* The entries that code names, such as defaults. */
extern const struct weight weight_period, weight_samples, weight_wall;
extern const struct weight heap_weights[HEAP_MEASURE_COUNT];

/* Each gives unit_samples when `event` is NULL. */
const struct unit *period_unit(const struct event *event);
const struct unit *weight_unit(const struct event *event, const struct weight *weight);

/* It tells of one moment, and not of all that happened. */
static inline bool weight_is_of_held_memory(const struct weight *weight)
{
	return weight->of_heap == HEAP_LIVE || weight->of_heap == HEAP_PEAK;
}

/* The weight of some samples, whose periods add up to `period`. */
static inline uint64_t weigh(const struct weight *weight, uint64_t samples, uint64_t period)
{
	return weight->counts_samples ? samples : period;
}
