/* Where the time of the chosen calls went. */
#pragma once

#include "host/history/call_choice.h"
#include "host/history/causes.h"

struct call_causes {
	call_list calls; /* Longest first. */
	size_t all_calls;
	uint64_t ns;          /* A recursive call counts once. */
	struct causes own;    /* What their own threads did. */
	struct causes traced; /* The same, with each wait followed to the threads that it waited for. */
	struct causes others; /* What the other threads did meanwhile. */
};

/* `found` starts as zeroes. */
void call_causes_find(struct history *history, struct call_choice choice, struct call_causes *found);
void call_causes_free(struct call_causes *found);

#define AUTO_CALL_CAUSES __attribute__((cleanup(call_causes_free)))

static inline uint64_t history_call_duration(const struct history_call *call)
{
	return call->end - call->start;
}
