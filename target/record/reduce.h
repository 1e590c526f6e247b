/* Decides which of a sample's words leave the board. docs/internals/format.md states the rule. */
#pragma once

#include "common/sample.h"
#include "target/process/address_space.h"

#define STACK_WINDOW_BELOW (64 * KIB)
#define STACK_WINDOW_ABOVE (1 * MIB)

struct reduction {
	enum stack_mode mode;
	uint64_t exact_registers; /* Sent as they are: pc, sp, and those that the user named. */
	uint64_t auth_mask;
	uint32_t segment;
};

/*
 * Turns the sample's stack from bytes, aligned to a word, into `words`, which holds MAX_STACK_SIZE / 4, and
 * drops the registers that are not to be sent. Marks as wanted each mapping that the sample points into and
 * that this segment has not announced.
 */
void reduce_sample(struct sample *sample, const struct reduction *reduction, struct code_space *space,
                   struct stack_word *words);
