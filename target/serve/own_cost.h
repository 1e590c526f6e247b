/* What a recording costs the board: the CPU time of the agent, and of the SSH server that carries its link.
 */
#pragma once

#include "common/link.h"

struct own_cost {
	uint32_t server_pid; /* 0 if none of our ancestors is an SSH server that we know. */
	uint64_t times[COST_COUNT];
};

void own_cost_start(struct own_cost *cost);
/* Appends FRAME_COST, for the time since the start. */
void own_cost_tell(const struct own_cost *cost, struct buffer *out);
