/* Tells the stacks whose live bytes keep growing from those that filled once. docs/memory.md gives the rule.
 */
#pragma once

#include "host/heap/ledger.h"

#define TREND_STEPS 16

enum trend_verdict {
	TREND_GROWING,
	TREND_UNSURE, /* It looks so, but has too few samples. */
	TREND_SETTLED,
};

/* One stack of a process, over all its threads; or several with one call site. */
struct heap_trend {
	const struct heap_site *example; /* Its heaviest. */
	size_t stack_count;
	struct heap_amount live;
	/* The bytes at the start of the process's recording, and after each step. */
	int64_t levels[TREND_STEPS + 1];
	enum trend_verdict verdict;
	double rate, rate_error; /* In bytes a second, since it began to grow. */
	uint64_t settled_at;     /* Elapsed, when it had nine tenths of its bytes. */
};

typedef VEC(struct heap_trend) trend_list;

/* Of all that have live bytes: by verdict, and then fastest or largest first. The caller frees the list. */
trend_list heap_trends(const struct heap_ledger *ledger);
