/* Keeps probes away from the code between an exclusive load and its store, on the CPUs that have them. */
#pragma once

#include "common/cursor.h"

struct sequence_step {
	bool is_load, is_store; /* An exclusive one. */
	uint8_t next_count;
	size_t next[2]; /* The positions of the instructions that can follow. They may lie outside the code.
	                 */
};

typedef struct sequence_step step_reader(const void *context, struct cursor code);

/* `code` is one function, and stands at an exclusive load. `verdicts` is as in struct probe_rules. */
void refuse_exclusive_sequence(struct cursor code, step_reader *read, const void *context,
                               const char **verdicts);
