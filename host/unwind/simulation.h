/*
 * Follows every path through some code without running it, and tracks where each register's first value
 * goes. It knows only copies, constant offsets and stack slots; anything else is unknown.
 */
#pragma once

#include "host/unwind/code.h"
#include "host/unwind/rule.h"

#define MAX_SLOTS 32
/* As a base: the word that the path has loaded the stack pointer from. */
#define BASE_RELOADED (BASE_UNKNOWN + 1)

/* A register's first value plus an offset, or the word that was at that address. */
struct tracked {
	uint8_t base; /* Or BASE_UNKNOWN. */
	bool is_saved;
	int32_t offset;
	int32_t addend; /* To the word, if it was saved. */
};

struct path {
	uint64_t address;
	struct tracked registers[FRAME_REGISTERS];
	struct stack_slot {
		int32_t offset; /* From the first stack pointer. */
		struct tracked value;
	} slots[MAX_SLOTS];
	uint8_t slot_count;
	struct tracked reloaded; /* With BASE_RELOADED. */
	bool follows_call;
	bool has_popped_link; /* And has made no call since. */
	uint8_t assumed;      /* A condition that is taken to hold, for as long as instructions have one. */
	uint32_t next_conditions; /* As in struct instruction. */
	/* Of the calls made so far, while the stack pointer had its first base. */
	bool has_called;
	int32_t highest_call;     /* The stack pointer's offset. */
	uint32_t call_remainders; /* Bit N: an unknown function was called at offset N, modulo the alignment.
	                           */
};

enum path_verdict {
	PATH_GOES_ON,
	PATH_ENDS,
	SIMULATION_ENDS,
};

struct simulation {
	const struct code *code;
	unsigned budget; /* In instructions. */
	/*
	 * Sees each instruction before its effects; but a return or a tail call after them. It sees one again
	 * only under another assumption. One that its condition skips has no effects.
	 */
	enum path_verdict (*visit)(void *context, const struct path *path,
	                           const struct instruction *instruction);
	void *context;
	bool is_nested;

	/* Results. */
	bool is_partial;   /* The budget ran out, or a jump could not be followed. */
	bool has_conflict; /* Two paths met with different stack pointers. */
	bool loses_link;   /* Two met, and the later had lost what the first had in the link register. */
};

struct path path_starting_at(uint64_t address);
/* The slot with the register's first value, or NULL. */
const struct stack_slot *slot_holding(const struct path *path, unsigned reg);
/* Whether the link register's first value is neither there nor in a slot. */
bool path_has_lost_link(const struct path *path, unsigned link);
/* The word at the path's stack pointer. */
struct tracked path_top_of_stack(const struct path *path, unsigned sp);
/* Accounts for a call that has just returned. False if the function called never does. */
bool path_pass_call(const struct simulation *simulation, struct path *path, const struct instruction *call);
void simulate(struct simulation *simulation, const struct path *first);

static inline bool tracked_equal(struct tracked a, struct tracked b)
{
	return a.base == b.base && a.is_saved == b.is_saved && a.offset == b.offset && a.addend == b.addend;
}

static inline bool is_first_value(struct tracked value, unsigned reg)
{
	return tracked_equal(value, (struct tracked){ .base = (uint8_t)reg });
}

static inline bool is_offset_from(struct tracked value, unsigned reg)
{
	return value.base == reg && !value.is_saved;
}
