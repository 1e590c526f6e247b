/* What both the agent and the host know of an architecture: its registers. */
#pragma once

#include "common/util.h"

#define NO_DWARF_NUMBER (-1)

struct arch_register {
	const char *name;       /* As perf spells it, in lower case. */
	const char *probe_name; /* After the % in a uprobe's argument. */
	int16_t dwarf;
	uint8_t perf_index;
	uint16_t pt_regs_offset;
};

/*
 * Each architecture lists its registers once, in register_list.h, as
 * X(name, probe name, DWARF number, perf index, pt_regs offset, perf's constant, pt_regs member).
 * This makes a table row of one; check.c compares it with the kernel's headers.
 */
#define ARCH_REGISTER_ROW(name, probe_name, dwarf, perf_index, offset, constant, member)                     \
	{ #name, #probe_name, dwarf, perf_index, offset },

#define ARCH_REGISTER_CHECK(name, probe_name, dwarf, perf_index, offset, constant, member)                   \
	_Static_assert((perf_index) == (constant), "perf index of " #name);                                  \
	_Static_assert((offset) == offsetof(kernel_pt_regs, member), "pt_regs offset of " #name);

/* A stopped thread's registers, as ptrace and a core file have them: words, laid out as pt_regs begins. */
struct saved_registers {
	uint8_t count;
	uint8_t status; /* These four are indexes of words. This one is 0 if there is none. */
	uint8_t call_number, call_result; /* Of a system call. */
	uint8_t first_argument;           /* As the call had it; 0 if only /proc tells that. */
	uint8_t short_code_flag;          /* In the status: instructions may be of 2 bytes. */
	/* In a signal's frame: how many words after the handler's stack_t the interrupted stack pointer is.
	 */
	uint8_t interrupted_sp_distance;
	/* What makes a system call, as 2 bytes and as 4. Both are 0 where `call_number` is -1 outside one. */
	uint16_t short_call_instruction;
	uint32_t call_instruction;
};

struct register_table {
	const char *arch_name;
	uint8_t word_size;
	uint8_t pc, sp;       /* Perf indexes. */
	uint64_t unwind_mask; /* The perf indexes in which unwind rules can keep an address. */
	const struct arch_register *registers;
	size_t count;
	struct saved_registers saved;
};

/* Ignores case. "ip" and "pc" are the program counter, unless another register has the name. Or NULL. */
const struct arch_register *register_by_name(const struct register_table *table, const char *name);
const struct arch_register *register_by_perf_index(const struct register_table *table, unsigned index);
const struct arch_register *register_by_dwarf(const struct register_table *table, unsigned number);
/* Where it is among the saved words. */
static inline unsigned saved_word_of(const struct register_table *table, unsigned perf_index)
{
	return (unsigned)register_by_perf_index(table, perf_index)->pt_regs_offset / table->word_size;
}

/* The perf indexes of all of them. */
uint64_t register_table_mask(const struct register_table *table);
