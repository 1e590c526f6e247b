/* What the agent knows of one requested event while it records. */
#pragma once

#include "common/plan.h"

struct event_state {
	struct event_info info; /* What the recording will say. Its source fills in what the board decides. */
	const struct event_request *request; /* NULL for one that the agent has added. */
	uint16_t field_offsets[2];           /* Of the tracepoint's fields that the agent reads. */
	bool is_absent;                      /* The board cannot record it, and it is not announced. */
	bool has_fired;                      /* It has given a sample. */
};

/* It borrows the request. */
struct event_state event_state_for(const struct event_request *request, uint32_t index);
