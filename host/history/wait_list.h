/* Choosing single waits, longest first, and finding what each led through. */
#pragma once

#include "host/history/call_choice.h"
#include "host/history/causes.h"

struct wait_choice {
	uint64_t min;
	size_t limit;
	struct call_choice during; /* Only the waits of those calls. */
};

struct wait {
	const struct history_thread *thread;
	const struct span *span;
};

struct wait_list {
	VEC(struct wait) waits;
	bool drops_idle_waits;
	size_t count, idle_count; /* The first is of all, before the limit. */
	uint64_t ns;
};

/* The caller sets `drops_idle_waits`, zeroes the rest, and frees `waits`. */
void wait_list_fill(const struct history *history, struct wait_choice choice, struct wait_list *list);

/* The chain starts with the wait itself. There are causes only if it led to another thread, or is for a CPU
 * whose lane is known. */
struct chain wait_explain(struct history *history, const struct wait *wait, struct causes *causes);

static inline uint64_t wait_length(const struct wait *wait)
{
	return interval_length(span_interval(wait->span));
}
