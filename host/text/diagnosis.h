/* Puts the facts about a board into words: what works, what does not, and what to do about it. */
#pragma once

#include "common/assistant.h"
#include "common/buffer.h"
#include "common/facts.h"

struct board_facts {
	int64_t values[FACT_COUNT]; /* From the board, and so of any value. */
	const char *name, *release, *arch, *agent_path;
	int64_t host_time_of_day; /* In ms, as the facts arrived. */
	struct breakpoint_trial breakpoints;
	const char *why_no_trial; /* Of those; or NULL. */
};

bool diagnosis_can_record(const struct board_facts *facts);
void diagnosis_write(struct buffer *out, const struct board_facts *facts, bool as_json);
