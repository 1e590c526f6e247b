/* From the Procedure Call Standard for the Arm 64-bit Architecture, "Parameter passing". */
#include "arch/calling.h"

#include <elf.h>
#include <string.h>

#include "arch/arm/calling.h"

#define ARGUMENT_REGISTERS 8
#define FP 29
#define SP 31

struct arm64_next_free {
	uint64_t general, floating, stack;
};

static uint64_t float_registers_for(struct passed_type type)
{
	return type.float_count <= 4 ? type.float_count : 0;
}

static struct passed_at place_on_stack(struct arm64_next_free *next, uint64_t size, uint64_t alignment)
{
	uint64_t offset = (next->stack + alignment - 1) / alignment * alignment;
	next->stack = offset + size;
	return (struct passed_at){ .where = PASSED_ON_STACK, .stack_offset = offset };
}

static struct passed_at place_floats(struct arm64_next_free *next, struct passed_type type)
{
	next->floating += type.float_count;
	if (next->floating <= ARGUMENT_REGISTERS)
		return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
	return place_on_stack(next, type.size, type.size / type.float_count == 16 ? 16 : 8);
}

static struct passed_at place_words(struct arm64_next_free *next, uint64_t size, bool is_aligned_pair)
{
	unsigned first = (unsigned)(next->general + (is_aligned_pair ? next->general % 2 : 0));
	next->general = first + (size + 7) / 8;
	if (next->general <= ARGUMENT_REGISTERS)
		return (struct passed_at){ .where = PASSED_IN_REGISTERS, .registers = { first, first + 1 } };
	return place_on_stack(next, size, is_aligned_pair ? 16 : 8);
}

static struct passed_at place(struct arm64_next_free *next, struct passed_type type)
{
	if (float_registers_for(type))
		return place_floats(next, type);
	if (type.size <= 16)
		return place_words(next, type.size, type.class == PASSED_INTEGER && type.size == 16);
	struct passed_at at = place_words(next, 8, false);
	at.by_reference = true;
	return at;
}

static void place_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                            struct passed_at *places)
{
	(void)result; /* The address for a large one goes in x8, and moves no argument. */
	struct arm64_next_free next = { 0 };
	for (size_t i = 0; i < count && types[i].class != PASSED_UNKNOWN; i++)
		places[i] = place(&next, types[i]);
}

static struct passed_at place_result(struct passed_type result)
{
	struct passed_at at = place(&(struct arm64_next_free){ 0 }, result);
	/* A function need not keep x8. */
	return result.class == PASSED_UNKNOWN || at.by_reference ? (struct passed_at){ 0 } : at;
}

static bool is_branch(uint64_t word)
{
	return (word & 0x7c000000) == 0x14000000 || (word & 0x7c000000) == 0x34000000 ||
	       (word & 0xff000000) == 0x54000000 || (word & 0xfe000000) == 0xd6000000;
}

static bool releases_frame(uint64_t word)
{
	bool adds_to_sp = (word & 0xff80001f) == 0x9100001f || (word & 0xffe003ff) == 0x8b2003ff;
	bool sets_sp_from_fp = (word & 0xff8003ff) == 0xd10003bf;
	bool pops = (word & 0x3bc003e0) == 0x28c003e0 || (word & 0x3b600fe0) == 0x384007e0;
	bool loads_fp = (word & 0xffc003ff) == 0xa94003fd;
	return adds_to_sp || sets_sp_from_fp || pops || loads_fp;
}

static bool is_in_epilogue(struct cursor code)
{
	return arm_is_in_epilogue(code, is_branch, releases_frame);
}

static bool take_register(const char **text, unsigned *reg)
{
	if (!strncmp(*text, "sp", 2)) {
		*text += 2;
		*reg = SP;
		return true;
	}
	int64_t number;
	if (**text != 'x' && **text != 'w')
		return false;
	++*text;
	if (!operand_number(text, &number) || number < 0 || number >= SP)
		return false;
	*reg = (unsigned)number;
	return true;
}

/* x3, 42, [x3] or [sp, 12]. */
static bool parse_operand(const char *text, struct sdt_operand *out)
{
	return arm_parse_operand(!strcmp(text, "xzr") || !strcmp(text, "wzr") ? "0" : text, take_register,
	                         out);
}

static const uint8_t go_integers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

const struct calling_convention calling_arm64 = {
	.stack_pointer = SP,
	.frame_pointer = FP,
	.argument_registers = BIT(ARGUMENT_REGISTERS) - 1,
	.first_float_register = 64,
	.last_float_register = 127,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.go = { go_integers, ARRAY_LEN(go_integers), .float_count = 16 },
	.place_arguments = place_arguments,
	.place_result = place_result,
	.is_in_epilogue = is_in_epilogue,
	.parse_operand = parse_operand,
};
