/* Judging probe places in code whose instructions are all one 32-bit word: arm64's, and arm32's ARM set. */
#pragma once

#include "common/cursor.h"

#define INSTRUCTION_SIZE 4

struct word_code {
	const char *(*judge_instruction)(uint32_t word);
	/* Stores the indexes of the instructions that can come next, and returns how many there are. */
	size_t (*successors)(uint32_t word, size_t index, size_t next[2]);
	bool (*is_exclusive)(uint32_t word, bool is_load);
	/* Refuses whatever data the instruction at `index` reads from among the code. */
	void (*refuse_data)(struct cursor code, size_t index, const char **verdicts);
};

/* As in struct probe_rules. */
void word_code_judge(const struct word_code *set, struct cursor code, const char **verdicts);
bool word_code_has_jump(const struct word_code *set, struct cursor code);

static inline uint32_t word_at(struct cursor code, size_t index)
{
	code.big_endian = false; /* Instructions are little-endian in every file. */
	cursor_seek(&code, index * INSTRUCTION_SIZE);
	return (uint32_t)cursor_uint(&code, INSTRUCTION_SIZE);
}

/* A signed field, as a distance in instructions. */
static inline size_t distance(uint32_t word, unsigned low_bit, unsigned width)
{
	uint64_t field = word >> low_bit & (BIT(width) - 1);
	return (field ^ BIT(width - 1)) - BIT(width - 1);
}
