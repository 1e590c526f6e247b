/* How compiled code passes values, as far as reading them at a probe needs. Registers are DWARF numbers. */
#pragma once

#include "arch/registers.h"
#include "common/cursor.h"

enum passed_class {
	PASSED_UNKNOWN, /* Anything whose passing DWARF does not settle, such as a C++ class or a vector. */
	PASSED_VOID,
	PASSED_INTEGER, /* Or a pointer. */
	PASSED_FLOAT,
	PASSED_AGGREGATE, /* Plain data, aligned to at most 8 bytes. */
};

#define PASSED_WORDS_SIZE 16 /* The bytes that integer_words covers. */

struct passed_type {
	enum passed_class class;
	uint64_t size;         /* With PASSED_UNKNOWN, 0 unless it is a structure that holds no vector. */
	uint64_t float_count;  /* If it holds only floats of one size, how many. */
	uint8_t integer_words; /* A bit for each of the first two 8-byte words that holds more than floats. */
	bool is_packed;        /* A member is not at a multiple of its size. */
	/* What it holds, however deep. An array may count for less if it is unusual, or ends past the words.
	 */
	unsigned float_scalars, integer_scalars;
	bool has_pointer, has_union;
};

enum passed_where {
	PASSED_NOWHERE_KNOWN,
	PASSED_IN_REGISTERS,
	PASSED_IN_FLOAT_REGISTERS,
	PASSED_ON_STACK,
};

struct passed_at {
	enum passed_where where;
	bool by_reference;     /* What is there is the value's address. */
	unsigned registers[2]; /* Lowest word first. */
	uint64_t stack_offset; /* From the CFA. */
};

enum operand_kind {
	OPERAND_CONSTANT,
	OPERAND_REGISTER,
	OPERAND_FLOAT_REGISTER,
	OPERAND_MEMORY, /* At `reg` plus `number`. */
	OPERAND_SYMBOL, /* Memory at `symbol` plus `number`. */
};

struct sdt_operand {
	enum operand_kind kind;
	unsigned reg;
	unsigned first_byte; /* Within the register. */
	int64_t number;
	char symbol[128];
};

/* What is known of a function that may follow another convention than its architecture's usual one. */
struct convention_clues {
	uint32_t elf_flags;
	uint64_t declared; /* DW_AT_calling_convention, or 0. Only clang gives it. */
	bool is_variadic;
	struct cursor code; /* Standing at its entry. */
	/* The rest are set only for gcc. */
	bool stores_arguments; /* It is unoptimized, so its prologue puts each argument in a slot. */
	bool takes_floats;
	bool has_early_caller_slot; /* DWARF puts one of its first three numbers in the caller's frame. */
	uint64_t first_register;    /* A bit for where its first argument that is no float arrives; or 0. */
};

/* What Go passes arguments and results in, from the release that has such a convention for the CPU. */
struct go_registers {
	const uint8_t *integers;
	unsigned integer_count, float_count;
};

struct calling_convention {
	uint64_t dwarf_code; /* The DW_AT_calling_convention that names a variant, or 0. */
	unsigned stack_pointer, frame_pointer;
	uint8_t pushed_by_call;      /* The CFA is this far above the stack pointer at a function's entry. */
	uint8_t red_zone;            /* How far below the stack pointer a variable may live. */
	uint8_t home_size;           /* Bytes above the CFA that the function fills, not its caller. */
	bool pushes_arguments;       /* The stack pointer moves within a function's body. */
	uint64_t argument_registers; /* Those that any variant of the convention uses. */
	unsigned first_float_register, last_float_register;
	uint32_t got_relocation;      /* The type of relocation that puts a variable's address in the GOT. */
	bool data_has_got_relocation; /* So has a pointer in the data, which the program can change. */
	struct go_registers go;       /* Only in an architecture's usual convention. */

	/* The convention that a function follows. NULL where there is only this one. */
	const struct calling_convention *(*choose_variant)(const struct convention_clues *clues);
	/* At a function's first instruction. `places` starts zeroed. */
	void (*place_arguments)(struct passed_type result, const struct passed_type *types, size_t count,
	                        struct passed_at *places);
	/* Just after its return. */
	struct passed_at (*place_result)(struct passed_type result);
	/*
	 * Not NULL where an attribute that leaves no mark in DWARF can move arguments into registers. Whether
	 * the function that starts here loads the word at this offset from the CFA, before it branches.
	 */
	bool (*loads_argument)(struct cursor code, uint64_t stack_offset);
	/* Whether the frame may be partly taken down at this instruction, whatever the CFI says. */
	bool (*is_in_epilogue)(struct cursor code);
	/* What follows the @ of an SDT argument. False for a form that a probe cannot read. */
	bool (*parse_operand)(const char *text, struct sdt_operand *out);
};

/* Takes a number, in any of C's bases, from the front of `*text`. */
static inline bool operand_number(const char **text, int64_t *number)
{
	char *end;
	*number = (int64_t)strtoull(*text, &end, 0);
	bool found = end != *text;
	*text = end;
	return found;
}
