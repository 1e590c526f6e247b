/*
 * From Linux 6.19 a sample's chain may end in a cookie. The user's part follows in a record of its own, when
 * the thread is about to leave the kernel.
 */
#pragma once

#include "host/base/map.h"
#include "host/perf_data/perf_format.h"

#define RECORD_DEFERRED_CHAIN 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A zeroed one is empty. */
struct deferred_chains {
	struct map by_cookie;
};

static inline bool perf_event_defers_chains(const struct perf_event_attr *attr)
{
	uint64_t flags; /* The word of one-bit fields, of which some headers lack defer_callchain. */
	memcpy(&flags, (const char *)attr + offsetof(struct perf_event_attr, wakeup_events) - sizeof(flags),
	       sizeof(flags));
	return flags & BIT(38);
}

/* Each takes the body of such a record. The first returns false if it is too short. */
bool deferred_chains_add(struct deferred_chains *chains, struct cursor body);
void deferred_chains_remove(struct deferred_chains *chains, struct cursor body);
/* The addresses, until the chain is removed; or false. */
bool deferred_chains_find(const struct deferred_chains *chains, uint64_t cookie, struct cursor *out);
void deferred_chains_free(struct deferred_chains *chains);
