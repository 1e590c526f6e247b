/* What one instruction does to the flow of control, the registers and the stack: all that unwinding needs. */
#pragma once

#include <assert.h>

#include "common/cursor.h"

#define NO_REGISTER UINT8_MAX
#define MAX_EFFECTS 17 /* A transfer of 16 registers that also moves its base. */

/* Any other condition is a number that the decoder chooses. Its opposite differs only in the lowest bit. */
#define UNCONDITIONAL 0

enum flow {
	FLOW_NEXT,
	FLOW_PADDING, /* Does nothing, and may lie between functions. */
	FLOW_BRANCH,  /* To `target`, or on. */
	FLOW_JUMP,    /* To `target`. */
	FLOW_TABLE,   /* To one of the cases of `table`. */
	FLOW_UNKNOWN_JUMP,
	FLOW_CALL, /* Of `target`. Its effects are those seen after the return. */
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
	FLOW_TAIL_CALL, /* After its effects, the stack and the link register are as for a return. */
	FLOW_TRAP,      /* Or not an instruction. */
};

enum effect_kind {
	EFFECT_SET,   /* reg = base + offset */
	EFFECT_LOAD,  /* reg = the word at base + offset */
	EFFECT_STORE, /* The word at base + offset = reg, which may be NO_REGISTER. */
};

/* Registers are DWARF numbers. */
struct effect {
	uint8_t kind, reg, base;
	int32_t offset;
};

/* A case lies at `base` plus an entry times `scale`. Only entries of 4 bytes are signed. */
struct jump_table {
	uint64_t address, base;
	uint16_t count; /* Of the cases to follow. */
	uint8_t entry_size, scale;
	bool holds_code; /* Then each entry is itself the start of a case. */
};

/* An address of code includes the architecture's mode bits, as a pointer to a function does. */
struct instruction {
	enum flow flow;
	uint8_t length, effect_count;
	/* A call that only fetches the pc or enters the kernel, and so has FLOW_NEXT. */
	bool is_light_call;
	uint16_t popped_arguments;          /* In bytes, by a return. */
	struct effect effects[MAX_EFFECTS]; /* In order. */
	uint64_t clobbers;                  /* After them, these registers hold something else. */
	uint64_t target;
	struct jump_table table;

	/* A decoder that has no use for the rest leaves them zero. */
	uint8_t condition;        /* Unless it holds, the instruction does nothing. */
	uint32_t next_conditions; /* It gives the next instructions these: a byte each, lowest first. */
	bool pushes_link;         /* As only a prologue does. */
	bool pops_link;           /* As only an epilogue does, so a jump after it leaves the function. */
	bool guards_table;        /* It jumps to a switch's default, which may be nowhere. */
	bool has_target_slot;     /* An unknown jump that only reads its target from the stack: */
	int32_t target_slot;      /* so far above the stack pointer. */
	uint8_t literal_size;     /* Of the data that it reads from among the code, at `literal`. */
	uint64_t literal;
	uint64_t pointer; /* An address among the code that it puts in a register; or 0. */
};

static inline void add_effect(struct instruction *instruction, enum effect_kind kind, unsigned reg,
                              unsigned base, int64_t offset)
{
	assert(instruction->effect_count < MAX_EFFECTS);
	instruction->effects[instruction->effect_count++] =
		(struct effect){ (uint8_t)kind, (uint8_t)reg, (uint8_t)base, (int32_t)offset };
}

static inline bool is_call(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static inline bool leaves_function(const struct instruction *instruction)
{
	return instruction->flow == FLOW_RETURN || instruction->flow == FLOW_TAIL_CALL;
}

/* The registers that it can change, as a mask. */
static inline uint64_t written_registers(const struct instruction *instruction)
{
	uint64_t mask = instruction->clobbers;
	for (size_t i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].kind != EFFECT_STORE)
			mask |= BIT(instruction->effects[i].reg);
	return mask;
}

/* Gives the instruction any condition that an earlier one has left in `next_conditions`. */
static inline void take_condition(uint32_t *next_conditions, struct instruction *instruction)
{
	if (*next_conditions) {
		instruction->condition = (uint8_t)*next_conditions;
		*next_conditions >>= 8;
	} else {
		*next_conditions = instruction->next_conditions;
	}
}

struct instruction_set {
	/* `code` covers a whole executable segment and stands at `address`. */
	struct instruction (*decode)(struct cursor code, uint64_t address);
	uint8_t alignment, max_length, direct_call_length;
	uint8_t frame_pointer;
	uint8_t call_alignment; /* Of the stack pointer, at a call of an unknown function. */

	/* The rest may be zero. */
	bool has_conditions;    /* Whether instructions other than branches can have one. */
	uint16_t literal_reach; /* How far ahead of an instruction its literal can lie. */
	/* Where the decoder sets `pushes_link`: how far before a place its prologue is looked for. */
	uint32_t prologue_reach;
	/* With `pushes_link`, the registers that a function must preserve. Its code then gets a function map.
	 */
	uint16_t preserved;
	uint16_t filler; /* A halfword that a linker puts between functions, though it is an instruction. */
	/* False in the middle of an instruction, as far as the bytes before it show. */
	bool (*starts_instruction)(struct cursor code);
};

extern const struct instruction_set instructions_arm64, instructions_x86_32, instructions_x86_64;
extern const struct instruction_set instructions_arm32[2]; /* ARM, then Thumb. */
