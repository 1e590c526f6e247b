/* One file's code as the simulation reads it: instructions, and the data among them. */
#pragma once

#include "arch/arch.h"
#include "arch/frame_rules.h"
#include "host/base/map.h"
#include "host/base/vec.h"
#include "host/binary/image.h"

/* What has been found out about one file's code. A zeroed one is empty. */
struct code_notes {
	struct map swept_blocks, literals;

	VEC(struct instruction) decoded;
	struct map pages; /* By segment and number: which of those lies at each address. */
	struct code_page *last_page;
};

void code_notes_release(struct code_notes *notes);

struct code {
	const struct arch *arch; /* It must have instruction sets. */
	const struct image *image;
	struct code_place place; /* Any place in the segment. */
	struct code_notes *notes;
};

/* Every address here includes the mode bits. */
const struct instruction_set *code_set(const struct code *code, uint64_t address);
/* FLOW_TRAP outside the file's code. */
struct instruction code_decode(const struct code *code, uint64_t address);
/* The same, for code that many paths cross. The result is valid until the next call. */
const struct instruction *code_decode_once(const struct code *code, uint64_t address);
/* False in the middle of an instruction, as far as the set lets that be told. */
bool code_starts_instruction(const struct code *code, uint64_t address);

/* Whether a nearby instruction of the same set reads this place as data. */
bool code_is_literal(const struct code *code, uint64_t address);
/* Whether a literal lies here, or after a little padding. One may follow a call that never returns. */
bool code_leads_into_data(const struct code *code, uint64_t address);
