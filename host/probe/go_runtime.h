/* What probes must know of Go's runtime, which moves a goroutine's stack when that grows or shrinks. */
#pragma once

#include "host/probe/site.h"

/* Whether the code from here on saves the arguments and has the stack moved. */
bool go_calls_morestack(const struct probed_file *file, uint64_t address);

/*
 * A function that finds its stack too small has it moved, and starts again. This gives the first instruction
 * after that check, which each call passes once, with the stack and the arguments as at the entry. For other
 * code it gives the entry.
 */
uint64_t go_skip_stack_check(const struct probed_file *file, uint64_t entry);

/* The two places in the runtime that show a move. At each, the stack's bottom and top are two words in a row.
 */
struct go_stack_move {
	uint64_t new_stack_at, old_stack_at;
	bool is_in_registers;            /* The architecture's go_registers. */
	unsigned new_offset, old_offset; /* Otherwise from the stack pointer. */
};

bool go_find_stack_move(struct probed_file *file, struct go_stack_move *out);
