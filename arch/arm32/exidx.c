/*
 * From the Exception Handling ABI for the Arm Architecture. libunwind runs the opcodes, but its own search
 * trusts the table, and aborts on a long entry.
 */
#include "arch/arm32/exidx.h"

#include <elf.h>
#include <string.h>

#include "arch/arm32/bits.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define IS_COMPACT 0x80000000
#define FINISH 0xb0
#define POP_LR 0x04 /* In the first of the two bytes that pop by a mask. */
#define POP_PC 0x08

/* The place that the 31-bit offset at `place` leads to. */
static uint32_t follow(struct cursor file, uint32_t place)
{
	return place + sign_extend(field(code_bits(file, place, 4), 0, 31), 31);
}

static size_t read_opcodes(struct cursor file, uint32_t place, uint8_t *opcodes)
{
	uint32_t word = code_bits(file, place, 4);
	unsigned first_bytes = 3, more_words = 0;
	if (!(word & IS_COMPACT)) { /* A personality routine. gcc's and clang's have the opcodes next. */
		place += 4;
		more_words = code_bits(file, place, 4) >> 24;
	} else if (field(word, 24, 7)) {
		first_bytes = 2;
		more_words = field(word, 16, 8);
	}
	size_t count = first_bytes + 4 * more_words;
	if (count >= MAX_UNWIND_OPCODES || (uint64_t)place + 4 + (uint64_t)4 * more_words > file.size)
		return 0;
	for (size_t i = 0; i < count; i++) /* Each word's top byte comes first. */
		opcodes[i] = file.data[place + ((i + 4 - first_bytes) ^ 3)];
	return count;
}

static size_t length_of(const uint8_t *opcode, size_t left)
{
	size_t length = 1;
	if (*opcode == 0xb2) { /* A ULEB128 follows. */
		while (length < left && length < 5 && opcode[length] & 0x80)
			length++;
		return length < 5 ? length + 1 : SIZE_MAX;
	}
	bool has_operand = *opcode >> 4 == 8 || *opcode == 0xb1 || *opcode == 0xb3 ||
	                   (*opcode >= 0xc6 && *opcode <= 0xc9);
	return length + has_operand;
}

/*
 * libunwind gets the return address right only from a popped pc. A frame that has made a call must pop lr,
 * and pc in its place reads the same word. Returns the count with a last FINISH, or 0 for an unfit entry.
 */
static size_t return_by_pc(uint8_t *opcodes, size_t count)
{
	uint8_t original[MAX_UNWIND_OPCODES];
	size_t kept = 0;
	bool returns = false;
	memcpy(original, opcodes, count);
	for (size_t at = 0, length; at < count && original[at] != FINISH; at += length) {
		uint8_t first = original[at];
		length = length_of(original + at, count - at);
		if (length > count - at || kept + length + 2 > MAX_UNWIND_OPCODES)
			return 0;
		memcpy(opcodes + kept, original + at, length);
		if (first >> 3 == 0xa8 >> 3) { /* Pops r4 up to some register, and lr. */
			opcodes[kept++] = first & 0xa7;
			opcodes[kept++] = 0x80 | POP_PC;
			opcodes[kept++] = 0;
			returns = true;
			continue;
		}
		if (first >> 4 == 8 && first & (POP_LR | POP_PC)) {
			opcodes[kept] = first & POP_PC ? first : first ^ (POP_LR | POP_PC);
			returns = true;
		}
		kept += length;
	}
	if (!returns || kept == MAX_UNWIND_OPCODES)
		return 0;
	opcodes[kept] = FINISH;
	return kept + 1;
}

static size_t find(struct cursor file, uint64_t start, uint64_t size, uint64_t address, uint8_t *opcodes)
{
	if (file.failed || size > file.size - file.pos)
		return 0;
	uint32_t table = (uint32_t)file.pos, bias = (uint32_t)start - table;
	uint32_t low = 0, high = (uint32_t)(size / ENTRY_SIZE);
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (((follow(file, table + middle * ENTRY_SIZE) + bias) & ~THUMB_BIT) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	uint32_t place = table + low * ENTRY_SIZE - 4, word = code_bits(file, place, 4);
	/* Linkers also say "cannot unwind" of all code that came with no table, so it marks no root. */
	if (!low || word == CANNOT_UNWIND)
		return 0;
	return return_by_pc(opcodes,
	                    read_opcodes(file, word & IS_COMPACT ? place : follow(file, place), opcodes));
}

const struct unwind_index arm_exidx = { PT_ARM_EXIDX, find };
