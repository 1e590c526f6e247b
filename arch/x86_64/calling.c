/* From the System V AMD64 psABI, "Parameter Passing". */
#include "arch/calling.h"

#include <elf.h>

#include "arch/x86/calling.h"
#include "arch/x86_64/register_list.h"

#define FLOAT_ARGUMENTS 8

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	XMM0 = 17,
	MM7 = 48
};

static const unsigned argument_order[] = { RDI, RSI, RDX, RCX, R8, R9 };
static const unsigned result_order[] = { RAX, RDX };

struct x86_64_next_free {
	const unsigned *general;
	unsigned general_left, floating_left;
	uint64_t stack;
	bool has_lost_count; /* Of the float registers and of the stack. */
};

static bool goes_in_memory(struct passed_type type)
{
	return type.size > 16 || type.is_packed;
}

static bool is_integer_word(struct passed_type type, unsigned word)
{
	return type.class == PASSED_INTEGER || type.integer_words & BIT(word);
}

static struct passed_at place_on_stack(struct x86_64_next_free *next, struct passed_type type)
{
	/* Compilers disagree on an __int128 that does not fit in registers. */
	if (type.class == PASSED_INTEGER && type.size > 8) {
		next->has_lost_count = true;
		next->general_left = 0;
	}
	struct passed_at at = { .where = PASSED_ON_STACK, .stack_offset = next->stack };
	next->stack += (type.size + 7) / 8 * 8;
	return next->has_lost_count ? (struct passed_at){ 0 } : at;
}

/* Each 8 bytes take a register of their own kind. If one of them finds none, all go on the stack. */
static struct passed_at place(struct x86_64_next_free *next, struct passed_type type)
{
	/* A long double goes on the stack and a __float128 in a register, and their sizes are the same. */
	if (type.class == PASSED_FLOAT && type.size > 8) {
		next->has_lost_count = true;
		return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
	}
	if (goes_in_memory(type))
		return place_on_stack(next, type);
	unsigned words = type.size > 8 ? 2 : 1, integers = 0;
	for (unsigned i = 0; i < words; i++)
		integers += is_integer_word(type, i);
	unsigned floats = words - integers;
	if (next->has_lost_count && integers && floats)
		next->general_left = 0;
	if (integers > next->general_left || floats > next->floating_left)
		return place_on_stack(next, type);
	next->general_left -= integers;
	next->floating_left -= floats;
	struct passed_at at = { .where = integers ? PASSED_IN_REGISTERS : PASSED_IN_FLOAT_REGISTERS };
	for (unsigned i = 0; i < words; i++)
		at.registers[i] = is_integer_word(type, i) ? *next->general++ : XMM0;
	return at;
}

static struct passed_at place_result(struct passed_type result)
{
	if (result.class != PASSED_FLOAT && goes_in_memory(result))
		return (struct passed_at){ .where = PASSED_IN_REGISTERS,
			                   .by_reference = true,
			                   .registers = { RAX } };
	if (result.class == PASSED_UNKNOWN)
		return (struct passed_at){ 0 };
	return place(&(struct x86_64_next_free){ result_order, ARRAY_LEN(result_order), .floating_left = 2 },
	             result);
}

static void place_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                            struct passed_at *places)
{
	struct passed_at returned = place_result(result);
	if (returned.where == PASSED_NOWHERE_KNOWN)
		return;
	unsigned hidden = returned.by_reference; /* The result's address comes first. */
	struct x86_64_next_free next = { argument_order + hidden,
		                         (unsigned)ARRAY_LEN(argument_order) - hidden,
		                         .floating_left = FLOAT_ARGUMENTS };
	for (size_t i = 0; i < count && types[i].class != PASSED_UNKNOWN && types[i].size < BIT(24); i++)
		places[i] = place(&next, types[i]);
}

static bool is_in_epilogue(struct cursor code)
{
	return x86_is_in_epilogue(code, 8);
}

static bool parse_operand(const char *text, struct sdt_operand *out)
{
	return x86_parse_operand(&registers_x86_64, text, out);
}

const struct calling_convention calling_x86_64 = {
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.pushed_by_call = 8,
	.red_zone = 128,
	.pushes_arguments = true,
	.argument_registers = BIT(RDI) | BIT(RSI) | BIT(RDX) | BIT(RCX) | BIT(R8) | BIT(R9),
	.first_float_register = XMM0,
	.last_float_register = MM7,
	.got_relocation = R_X86_64_GLOB_DAT,
	.place_arguments = place_arguments,
	.place_result = place_result,
	.is_in_epilogue = is_in_epilogue,
	.parse_operand = parse_operand,
};
