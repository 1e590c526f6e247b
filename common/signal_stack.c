#include "common/signal_stack.h"

#define LARGEST_SIGNAL_STACK (64 * MIB)
#define LARGEST_SIGNAL_FRAME (80 * KIB) /* The first lies at the top. Vector registers make it large. */
#define STACK_T_WORDS 3
#define UNKNOWN_STACK_FLAGS 0x7ffffffc

/* The frame of a handler with SA_SIGINFO, or of any on a 64-bit CPU, has a stack_t of the signal stack. */
uint64_t find_interrupted_sp(struct stack_copy *stack, size_t word_size, size_t distance)
{
	for (size_t i = 0; i + MAX_OF(distance, STACK_T_WORDS) < stack->size / word_size; i++) {
		uint64_t bottom = copied_word(stack, i, word_size),
			 length = copied_word(stack, i + 2, word_size);
		uint64_t to_top = bottom + length - (stack->start + (i + distance) * word_size);
		if (!bottom || stack->start - bottom >= length || length > LARGEST_SIGNAL_STACK ||
		    to_top > LARGEST_SIGNAL_FRAME ||
		    copied_word(stack, i + 1, word_size) & UNKNOWN_STACK_FLAGS)
			continue;
		uint64_t sp = copied_word(stack, i + distance, word_size),
			 rest = bottom + length - stack->start;
		if (!sp || sp - bottom < length)
			continue;
		if (rest < stack->size)
			*stack = (struct stack_copy){ stack->start, (uint32_t)(rest - rest % word_size),
				                      .bytes = stack->bytes };
		return sp;
	}
	return 0;
}
