/* Finds, in the copy of a signal handler's own stack, the way to the stack that the signal interrupted. */
#pragma once

#include <string.h>

#include "common/sample.h"

/* The copy must have its `bytes`. */
static inline uint64_t copied_word(const struct stack_copy *stack, size_t index, size_t word_size)
{
	uint64_t word = 0;
	memcpy(&word, stack->bytes + index * word_size, word_size);
	return word;
}

/*
 * Returns the stack pointer that was interrupted elsewhere, or 0; and ends the copy where the signal stack
 * does. `distance` is the architecture's interrupted_sp_distance.
 */
uint64_t find_interrupted_sp(struct stack_copy *stack, size_t word_size, size_t distance);
