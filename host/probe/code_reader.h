/* A probed file's instructions, as the unwinder's decoder gives them. */
#pragma once

#include "arch/instruction.h"
#include "host/probe/site.h"

/* Standing at the address, over its whole segment; failed outside the file's code. */
struct cursor probed_code_at(const struct probed_file *file, uint64_t address);
/* FLOW_TRAP, of length 0, for what is not an instruction. */
struct instruction probed_instruction_at(const struct probed_file *file, uint64_t address);
/* The symbol that starts at the address, or "". */
const char *probed_symbol_at(const struct probed_file *file, uint64_t address);

/* Whether it can go on at `target` without a call. */
static inline bool jumps_directly(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP ||
	       (instruction->flow == FLOW_TAIL_CALL && instruction->target);
}
