/* From the RISC-V ELF psABI, "Procedure Calling Convention". */
#include "arch/calling.h"

#include <elf.h>

#include "arch/riscv64/context.h"
#include "arch/riscv64/operands.h"

#define ARGUMENT_REGISTERS 8
#define WORD UINT64_C(8)
#define LARGEST_IN_REGISTERS (2 * WORD)

struct riscv_next_free {
	unsigned general, floating_left;
	uint64_t stack;
};

static struct passed_at place_words(struct riscv_next_free *next, uint64_t size, uint64_t alignment)
{
	unsigned first = A0 + next->general, left = ARGUMENT_REGISTERS - next->general;
	unsigned words = (unsigned)((size + WORD - 1) / WORD);
	next->general += MIN_OF(words, left);
	if (words <= left)
		return (struct passed_at){ .where = PASSED_IN_REGISTERS, .registers = { first, first + 1 } };
	if (left) { /* Half is in a7, and half on the stack. */
		next->stack += WORD;
		return (struct passed_at){ 0 };
	}
	uint64_t offset = (next->stack + alignment - 1) / alignment * alignment;
	next->stack = offset + words * WORD;
	return (struct passed_at){ .where = PASSED_ON_STACK, .stack_offset = offset };
}

/* One or two floats, or a float and an integer, get a register each if all of them can. */
static bool may_be_taken_apart(struct passed_type type)
{
	return type.float_scalars && type.float_scalars + type.integer_scalars <= 2 && !type.has_pointer &&
	       !type.has_union;
}

static bool take_float_registers(struct riscv_next_free *next, struct passed_type type)
{
	unsigned floats = type.float_scalars, integers = type.integer_scalars;
	if (!may_be_taken_apart(type) || (type.class == PASSED_FLOAT && type.size > WORD))
		return false;
	if (floats > next->floating_left || next->general + integers > ARGUMENT_REGISTERS)
		return false;
	next->floating_left -= floats;
	next->general += integers;
	return true;
}

static struct passed_at place(struct riscv_next_free *next, struct passed_type type)
{
	if (type.size > LARGEST_IN_REGISTERS) {
		struct passed_at at = place_words(next, WORD, WORD);
		at.by_reference = true;
		return at;
	}
	if (take_float_registers(next, type))
		return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
	return place_words(next, type.size, type.class == PASSED_AGGREGATE ? WORD : MAX_OF(type.size, WORD));
}

/* Floats with a gap between them hold a bit field that has no name, and so is not in DWARF. */
static bool is_settled(struct passed_type type)
{
	return type.class != PASSED_UNKNOWN && (type.size > LARGEST_IN_REGISTERS || type.has_union ||
	                                        !type.float_count || type.float_count == type.float_scalars);
}

static void place_all(unsigned float_registers, struct passed_type result, const struct passed_type *types,
                      size_t count, struct passed_at *places)
{
	/* The address for a large result comes first. A small class may have one, and padded floats none. */
	bool has_address = result.size > LARGEST_IN_REGISTERS;
	if (result.class == PASSED_UNKNOWN && (!has_address || may_be_taken_apart(result)))
		return;
	struct riscv_next_free next = { .general = has_address, .floating_left = float_registers };
	for (size_t i = 0; i < count && is_settled(types[i]); i++)
		places[i] = place(&next, types[i]);
}

static struct passed_at place_returned(unsigned float_registers, struct passed_type result)
{
	struct passed_at at = place(&(struct riscv_next_free){ .floating_left = float_registers }, result);
	/* A function need not give back the address of a large one. */
	return !is_settled(result) || at.by_reference ? (struct passed_at){ 0 } : at;
}

static void place_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                            struct passed_at *places)
{
	place_all(ARGUMENT_REGISTERS, result, types, count, places);
}

static struct passed_at place_result(struct passed_type result)
{
	return place_returned(ARGUMENT_REGISTERS, result);
}

static void place_soft_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                                 struct passed_at *places)
{
	place_all(0, result, types, count, places);
}

static struct passed_at place_soft_result(struct passed_type result)
{
	return place_returned(0, result);
}

/* LP64F and LP64Q differ from the other two only for floats, which are left unknown. */
static void place_integer_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                                    struct passed_at *places)
{
	size_t known = 0;
	while (known < count && !types[known].float_scalars)
		known++;
	place_all(0, result, types, known, places);
}

static struct passed_at place_integer_result(struct passed_type result)
{
	return result.float_scalars ? (struct passed_at){ 0 } : place_returned(0, result);
}

#define COMMON_MEMBERS                                                                                       \
	.stack_pointer = SP, .frame_pointer = S0, .argument_registers = BIT(A7 + 1) - BIT(A0),               \
	.first_float_register = 32, .last_float_register = 127, .got_relocation = R_RISCV_64,                \
	.data_has_got_relocation = true, .is_in_epilogue = riscv_is_in_epilogue,                             \
	.parse_operand = riscv_parse_operand

static const struct calling_convention calling_soft_float = {
	COMMON_MEMBERS,
	.place_arguments = place_soft_arguments,
	.place_result = place_soft_result,
};

static const struct calling_convention calling_other_floats = {
	COMMON_MEMBERS,
	.place_arguments = place_integer_arguments,
	.place_result = place_integer_result,
};

extern const struct calling_convention calling_riscv64;

static const struct calling_convention *choose_variant(const struct convention_clues *clues)
{
	switch (clues->elf_flags & EF_RISCV_FLOAT_ABI) {
	case EF_RISCV_FLOAT_ABI_DOUBLE:
		return &calling_riscv64;
	case EF_RISCV_FLOAT_ABI_SOFT:
		return &calling_soft_float;
	default:
		return &calling_other_floats;
	}
}

static const uint8_t go_integers[] = { 10, 11, 12, 13, 14, 15, 16, 17, S0, S1, 18, 19, 20, 21, 22, 23 };

const struct calling_convention calling_riscv64 = {
	COMMON_MEMBERS,
	.go = { go_integers, ARRAY_LEN(go_integers), .float_count = 16 },
	.choose_variant = choose_variant,
	.place_arguments = place_arguments,
	.place_result = place_result,
};
