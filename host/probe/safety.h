/* Whether a probe at an address would fire, and leave the program unharmed. */
#pragma once

#include "host/probe/site.h"

/* A stretch of code that starts with an instruction. */
struct code_extent {
	uint64_t start, end;
	const char *symbol; /* NULL where only the CFI tells of it. */
};

bool code_extent_at(struct probed_file *file, uint64_t address, struct code_extent *out);

/* Tells of a function that may have no symbol or CFI. `pointer` is its address, with any mode bits. */
void code_note_entry(struct probed_file *file, uint64_t pointer);
/* Whether it is in the architecture's second instruction set, as Thumb code is. */
bool code_is_in_other_set(struct probed_file *file, uint64_t address);

/* Why a probe may not go there, as a VERDICT_ of arch/probe_rules.h or another reason; NULL if it may. */
const char *instruction_verdict(struct probed_file *file, uint64_t address);
/* Fails with the reason and the nearest offsets that would do. */
bool check_instruction(struct probed_file *file, uint64_t address, struct error *err);
/* The same for `offset` bytes into the function at `start`, which must reach that far. */
bool check_offset(struct probed_file *file, uint64_t start, uint64_t offset, struct error *err);

void code_judge_free(struct code_judge *judge); /* Accepts NULL. */
