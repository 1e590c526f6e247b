/* The events of the input that is being read, and how they join those of an overview. */
#pragma once

#include "host/profile/overview.h"

/* Set the first, and zero the rest. The overview owns the events, and their names last as long as this. */
struct input_events {
	struct overview *overview;

	struct event *by_index[MAX_EVENTS]; /* By the index that this input gives them. */
	struct map of_deaths;               /* The same for those that are in no overview. */
	const struct event *probed_heap;    /* Its EVENT_HEAP, if probes feed it. */
	uint32_t first_index;               /* What its indexes are raised by in the overview. */
	struct interner strings;
};

/* NULL if the overview gains nothing: it is known already, or tells of deaths. */
struct event *input_events_add(struct input_events *events, const struct event_info *info);
/* Before each input. */
void input_events_forget(struct input_events *events);
void input_events_free(struct input_events *events);

/* NULL if this input has not described it. */
static inline struct event *event_at(const struct input_events *events, uint32_t index)
{
	return index < MAX_EVENTS ? events->by_index[index] : NULL;
}
