/* The decoders of ARM and Thumb-2 code, and the kinds of instruction that both have. */
#pragma once

#include "arch/arm32/bits.h"
#include "arch/frame_rules.h"

#define MAX_CASES 1024

/* As `decode` in struct instruction_set. For Thumb code, the position and the address have THUMB_BIT. */
struct instruction arm_decode(struct cursor code, uint64_t address);
struct instruction thumb_decode(struct cursor code, uint64_t address);
bool thumb_starts_instruction(struct cursor code);

/* An instruction's condition field, as struct instruction numbers it. */
uint8_t arm_condition(uint32_t bits);

/* The simulation does not track pc: a write to it is a jump, and a copy of it is unknown. */
struct instruction arm_clobber(uint32_t mask);
struct instruction arm_add(uint32_t result, uint32_t base, int32_t offset);
/* The same where the base may be pc, as in adr. */
struct instruction arm_add_constant(uint32_t result, uint32_t base, int32_t offset, uint32_t pc);
struct instruction arm_read_literal(uint32_t loaded, uint32_t address, uint8_t size);
struct instruction arm_go_to(enum flow flow, uint32_t target);
struct instruction arm_jump_to_register(uint32_t reg);

/* A load or store of one word or two, at a constant offset. */
struct indexed_transfer {
	bool loads, indexes_first, writes_back;
	uint32_t count, registers[2], base;
	int32_t offset;
};

struct instruction arm_transfer(struct indexed_transfer transfer);

/*
 * A switch whose table lies `distance` bytes from where `code` stands, and has at most `table.count`
 * entries. `mode` is that of its cases.
 */
struct instruction arm_switch(struct cursor code, int distance, struct jump_table table, uint32_t mode);

/* These forms have the same bits in both sets, given Thumb's first halfword as the upper one. */
struct instruction arm_decode_multiple(uint32_t word);
struct instruction arm_decode_coprocessor(uint32_t word, uint32_t pc);
