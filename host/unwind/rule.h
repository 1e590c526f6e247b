/* How to get from one instruction's frame to its caller's: a CFI row, or what a simulation has found. */
#pragma once

#include "arch/arch.h"
#include "host/unwind/expression.h"

#define BASE_CFA FRAME_REGISTERS
#define BASE_EXPRESSION (FRAME_REGISTERS + 1)
#define BASE_UNKNOWN (FRAME_REGISTERS + 2)

/* The value base + offset, or the word saved at that address. */
struct recipe {
	uint8_t target; /* The register that it restores. */
	uint8_t base;   /* A register's DWARF number, or a BASE_ constant. */
	bool is_saved;
	uint8_t op_count;
	int32_t offset;
	const Dwarf_Op *ops; /* For BASE_EXPRESSION. libdw owns them. */
};

struct rule {
	bool is_root;
	bool is_signal_frame; /* The caller was interrupted, and made no call. */
	bool is_proven; /* A slot below the stack pointer is then in a red zone, and not one that was popped.
	                 */
	bool is_plain;  /* The CFA is a register plus an offset, and all else is saved at offsets from it. */
	uint8_t word_size, sp;
	uint8_t count;
	/* Of a plain rule: its registers as a mask, and how far below the CFA the lowest lies. */
	uint64_t saved, depth;
	struct recipe cfa, return_address;
	int32_t cfa_addend;        /* To the word that a saved CFA is read from. */
	struct recipe registers[]; /* Any other keeps its value, but the stack pointer becomes the CFA. */
};

static inline uint8_t stack_pointer_number(const struct arch *arch)
{
	return (uint8_t)register_by_perf_index(arch->registers, arch->registers->sp)->dwarf;
}

/* A rule with room for every register and none listed. Free it with free(), as any rule. */
struct rule *rule_new(const struct arch *arch);
/* For a rule that is complete. It gives back the room that is not used. */
struct rule *rule_shrink(struct rule *rule);
/* NULL if the row is of no use. The rule is valid as long as the table that the row came from. */
struct rule *rule_from_row(const struct arch *arch, Dwarf_Frame *row);

/* On STEP_OK, `frame` has become its caller's, unchecked. Never allocates. */
struct step rule_apply(const struct rule *rule, const struct stack_copy *stack, struct frame_state *frame);

/* The last part of applying a plain rule: gives `frame` its caller's registers. */
static inline void rule_restore_plain(const struct rule *rule, uint64_t cfa, const struct stack_copy *stack,
                                      struct frame_state *frame)
{
	const uint64_t width = wrap_to_word(UINT64_MAX, rule->word_size);
	const uint64_t lowest = rule->is_proven ? 0 : stack->start;
	frame_set_register(frame, rule->sp, (struct frame_value){ .value = cfa });
	uint64_t unread = frame->unread;
	for (const struct recipe *recipe = rule->registers, *end = recipe + rule->count; recipe < end;
	     recipe++) {
		uint64_t address = (cfa + (uint64_t)recipe->offset) & width;
		if (address < lowest)
			continue;
		frame->registers[recipe->target] = (struct frame_value){ .value = address };
		unread |= BIT(recipe->target);
	}
	frame->unread = unread;
}
