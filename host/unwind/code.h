/* One file's code as the simulation reads it: instructions, and the data among them. */
#pragma once

#include "arch/arch.h"
#include "arch/frame_rules.h"
#include "host/base/map.h"
#include "host/binary/image.h"

/* The data that has been found among one file's code. A zeroed one is empty. */
struct literals {
	struct map swept_blocks, places;
};

void literals_release(struct literals *literals);

struct code {
	const struct arch *arch; /* It must have instruction sets. */
	const struct image *image;
	struct code_place place; /* Any place in the segment. */
	struct literals *literals;
};

/* Every address here includes the mode bits. */
const struct instruction_set *code_set(const struct code *code, uint64_t address);
/* FLOW_TRAP outside the file's code. */
struct instruction code_decode(const struct code *code, uint64_t address);
/* False in the middle of an instruction, as far as the set lets that be told. */
bool code_starts_instruction(const struct code *code, uint64_t address);

/* Whether a nearby instruction of the same set reads this place as data. */
bool code_is_literal(const struct code *code, uint64_t address);
/* Whether a literal lies here, or after a little padding. One may follow a call that never returns. */
bool code_leads_into_data(const struct code *code, uint64_t address);
