/* From the Procedure Call Standard for the Arm Architecture, "Parameter passing", with its VFP variant. */
#include "arch/calling.h"

#include <elf.h>
#include <string.h>

#include "arch/arm/calling.h"
#include "arch/arm32/register_list.h"

#define ARGUMENT_REGISTERS 4
#define FLOAT_REGISTERS 16 /* Of single precision. */
#define MAX_FOLLOWED 64    /* Instructions. */
#define DW_CC_LLVM_AAPCS 0xc3

struct arm32_next_free {
	uint64_t general, stack;
	uint64_t used_floats; /* A mask, since a float fills a gap that a double has left. */
};

static bool goes_in_floats(struct passed_type type)
{
	return type.float_count && type.float_count <= 4;
}

static struct passed_at place_on_stack(struct arm32_next_free *next, uint64_t size, uint64_t alignment)
{
	uint64_t offset = (next->stack + alignment - 1) / alignment * alignment;
	next->stack = offset + (size + 3) / 4 * 4;
	return (struct passed_at){ .where = PASSED_ON_STACK, .stack_offset = offset };
}

static struct passed_at place_floats(struct arm32_next_free *next, struct passed_type type)
{
	uint64_t width = type.size / type.float_count == 8 ? 2 : 1, count = width * type.float_count;
	for (uint64_t first = 0; first + count <= FLOAT_REGISTERS; first += width) {
		uint64_t wanted = (BIT(count) - 1) << first;
		if (!(next->used_floats & wanted)) {
			next->used_floats |= wanted;
			return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
		}
	}
	next->used_floats = UINT64_MAX;
	return place_on_stack(next, type.size, 4 * width);
}

static struct passed_at place_words(struct arm32_next_free *next, uint64_t size, uint64_t alignment)
{
	unsigned first = (unsigned)(next->general + (alignment == 8 ? next->general % 2 : 0));
	uint64_t end = first + (size + 3) / 4;
	next->general = MIN_OF(end, (uint64_t)ARGUMENT_REGISTERS);
	if (end <= ARGUMENT_REGISTERS)
		return (struct passed_at){ .where = end - first <= 2 ? PASSED_IN_REGISTERS
			                                             : PASSED_NOWHERE_KNOWN,
			                   .registers = { first, first + 1 } };
	if (first >= ARGUMENT_REGISTERS || next->stack)
		return place_on_stack(next, size, alignment);
	next->stack = 4 * (end - ARGUMENT_REGISTERS); /* It is split between registers and the stack. */
	return (struct passed_at){ 0 };
}

/* An aggregate's alignment is not given. It matters only where one of 8 bytes would leave a gap. */
static bool depends_on_alignment(const struct arm32_next_free *next, struct passed_type type)
{
	return type.class == PASSED_AGGREGATE && !type.float_count && type.size % 8 == 0 &&
	       (next->general % 2 || next->stack % 8);
}

static bool is_returned_in_memory(struct passed_type result)
{
	return result.class == PASSED_AGGREGATE && result.size > 4 && !goes_in_floats(result);
}

/* Returns false if its place, and so that of all later arguments, is not known. */
static bool place(struct arm32_next_free *next, struct passed_type type, struct passed_at *at)
{
	if (type.class == PASSED_UNKNOWN || depends_on_alignment(next, type))
		return false;
	if (goes_in_floats(type)) {
		*at = place_floats(next, type);
		return true;
	}
	uint64_t unit = type.float_count ? type.size / type.float_count : type.size;
	bool is_wide = unit == 8 && (type.float_count || type.class == PASSED_INTEGER);
	*at = place_words(next, type.size, is_wide ? 8 : 4);
	return true;
}

static void place_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                            struct passed_at *places)
{
	if (result.class == PASSED_UNKNOWN)
		return;
	struct arm32_next_free next = { .general = is_returned_in_memory(result) };
	for (size_t i = 0; i < count; i++)
		if (!place(&next, types[i], &places[i]))
			return;
}

static struct passed_at place_result(struct passed_type result)
{
	/* A function need not give back the address that it got in r0. */
	if (result.class == PASSED_UNKNOWN || is_returned_in_memory(result))
		return (struct passed_at){ 0 };
	if (goes_in_floats(result))
		return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
	return (struct passed_at){ .where = PASSED_IN_REGISTERS, .registers = { 0, 1 } };
}

/* The base standard passes floats as it does integers. */
static struct passed_type without_floats(struct passed_type type)
{
	if (type.class == PASSED_FLOAT)
		type.class = PASSED_INTEGER;
	type.float_count = 0;
	return type;
}

static void place_base_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                                 struct passed_at *places)
{
	if (result.class == PASSED_UNKNOWN)
		return;
	struct arm32_next_free next = { .general = is_returned_in_memory(without_floats(result)) };
	for (size_t i = 0; i < count; i++)
		if (!place(&next, without_floats(types[i]), &places[i]))
			return;
}

static struct passed_at place_base_result(struct passed_type result)
{
	return place_result(without_floats(result));
}

/* The two standards agree up to the first float. */
static void place_agreed_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                                   struct passed_at *places)
{
	size_t agreed = 0;
	while (agreed < count && !goes_in_floats(types[agreed]))
		agreed++;
	if (is_returned_in_memory(result) == is_returned_in_memory(without_floats(result)))
		place_arguments(result, types, agreed, places);
}

static bool is_branch(uint64_t word)
{
	return (word & 0x0e000000) == 0x0a000000 || (word & 0x0fffffd0) == 0x012fff10 ||
	       (word & 0x0e108000) == 0x08108000 || (word & 0x0c10f000) == 0x0410f000;
}

static bool releases_frame(uint64_t word)
{
	bool adds_to_sp = (word & 0x0dfff000) == 0x008dd000;
	bool sets_sp_from_fp = (word & 0x0ffff000) == 0x024bd000 || (word & 0x0ffff000) == 0x028bd000 ||
	                       (word & 0x0fffffff) == 0x01a0d00b;
	bool pops = (word & 0x0fff0000) == 0x08bd0000 || (word & 0x0fff0000) == 0x049d0000 ||
	            (word & 0x0fbf0e00) == 0x0cbd0a00;
	return adds_to_sp || sets_sp_from_fp || pops;
}

/* Probes go only in ARM code. */
static bool is_in_epilogue(struct cursor code)
{
	return arm_is_in_epilogue(code, is_branch, releases_frame);
}

static bool take_register(const char **text, unsigned *reg)
{
	static const char *const names[] = { "sl", "fp", "ip", "sp", "lr" };
	for (unsigned i = 0; i < ARRAY_LEN(names); i++) {
		if (!strncmp(*text, names[i], 2)) {
			*text += 2;
			*reg = 10 + i;
			return true;
		}
	}
	int64_t number;
	if (**text != 'r')
		return false;
	++*text;
	if (!operand_number(text, &number) || number < 0 || number >= ARM_PC)
		return false;
	*reg = (unsigned)number;
	return true;
}

/* r3, #42, [r3] or [fp, #-12]. */
static bool parse_operand(const char *text, struct sdt_operand *out)
{
	return arm_parse_operand(text, take_register, out);
}

/* Whether the code stores or copies s0 or d0, before it loads a float or branches. */
static bool saves_first_float(struct cursor code)
{
	for (unsigned count = 0; count < MAX_FOLLOWED && cursor_left(&code) >= 4; count++) {
		uint64_t word = cursor_uint(&code, 4);
		bool stores = (word & 0x0f70fe00) == 0x0d000a00, copies = (word & 0x0fbf0eef) == 0x0eb00a40;
		bool loads = (word & 0x0f300e00) == 0x0d100a00;
		if (stores || copies)
			return true;
		if (loads || is_branch(word))
			return false;
	}
	return false;
}

#define COMMON_MEMBERS                                                                                       \
	.stack_pointer = ARM_SP, .frame_pointer = ARM_FP, .argument_registers = BIT(ARGUMENT_REGISTERS) - 1, \
	.first_float_register = 64, .last_float_register = 287, .got_relocation = R_ARM_GLOB_DAT,            \
	.is_in_epilogue = is_in_epilogue, .parse_operand = parse_operand

static const struct calling_convention calling_base = {
	COMMON_MEMBERS,
	.dwarf_code = DW_CC_LLVM_AAPCS,
	.place_arguments = place_base_arguments,
	.place_result = place_base_result,
};

static const struct calling_convention calling_either = {
	COMMON_MEMBERS,
	.place_arguments = place_agreed_arguments,
	.place_result = place_result,
};

extern const struct calling_convention calling_arm32;

static const struct calling_convention *choose_variant(const struct convention_clues *clues)
{
	if (clues->is_variadic || clues->elf_flags & EF_ARM_ABI_FLOAT_SOFT ||
	    clues->declared == DW_CC_LLVM_AAPCS)
		return &calling_base;
	/* gcc leaves no mark of the pcs attribute in DWARF. */
	if (clues->takes_floats && clues->stores_arguments && !saves_first_float(clues->code))
		return &calling_either;
	return &calling_arm32;
}

const struct calling_convention calling_arm32 = {
	COMMON_MEMBERS,
	.choose_variant = choose_variant,
	.place_arguments = place_arguments,
	.place_result = place_result,
};
