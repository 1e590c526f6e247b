/* From the System V AMD64 psABI, "Parameter Passing", and Microsoft's "x64 calling convention". */
#include "arch/calling.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include "arch/x86/calling.h"
#include "arch/x86_64/register_list.h"

#define FLOAT_ARGUMENTS 8
#define MAX_FOLLOWED 128 /* Instructions. */
#define DW_CC_LLVM_WIN64 0xc1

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
	R10,
	R11,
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

/* Microsoft's convention, which the ms_abi attribute asks for, gives each argument one word. */

static const unsigned microsoft_order[] = { RCX, RDX, R8, R9 };

static bool fits_microsoft_word(struct passed_type type)
{
	return type.size == 1 || type.size == 2 || type.size == 4 || type.size == 8;
}

static struct passed_at place_microsoft_result(struct passed_type result)
{
	if (result.class == PASSED_VOID)
		return (struct passed_at){ .where = PASSED_IN_REGISTERS };
	if (result.class == PASSED_UNKNOWN || (result.class != PASSED_AGGREGATE && result.size > 8))
		return (struct passed_at){ 0 };
	if (result.class == PASSED_FLOAT)
		return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
	return (struct passed_at){ .where = PASSED_IN_REGISTERS,
		                   .by_reference = !fits_microsoft_word(result),
		                   .registers = { RAX } };
}

static void place_microsoft_arguments(struct passed_type result, const struct passed_type *types,
                                      size_t count, struct passed_at *places)
{
	struct passed_at returned = place_microsoft_result(result);
	if (returned.where == PASSED_NOWHERE_KNOWN)
		return;
	for (size_t i = 0; i < count && types[i].class != PASSED_UNKNOWN; i++) {
		size_t word = i + returned.by_reference;
		places[i].by_reference = !fits_microsoft_word(types[i]);
		if (word >= ARRAY_LEN(microsoft_order)) {
			places[i].where = PASSED_ON_STACK;
			places[i].stack_offset = 8 * word;
		} else if (types[i].class == PASSED_FLOAT && !places[i].by_reference) {
			places[i].where = PASSED_IN_FLOAT_REGISTERS;
		} else {
			places[i].where = PASSED_IN_REGISTERS;
			places[i].registers[0] = microsoft_order[word];
		}
	}
}

static uint64_t argument_bit(const ZydisDecodedOperand *operand)
{
	static const ZydisRegister names[] = { ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
		                               ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9 };
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;
	ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (names[i] == whole)
			return BIT(argument_order[i]);
	return 0;
}

/* The argument registers that the code copies somewhere, before it changes them or branches. */
static uint64_t registers_moved_first(struct cursor code)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	uint64_t moved = 0, changed = 0;
	for (unsigned count = 0; count < MAX_FOLLOWED && cursor_left(&code); count++) {
		ZydisDecodedInstruction instruction;
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data + code.pos, cursor_left(&code),
		                                         &instruction, operands)) ||
		    instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			break;
		if (instruction.mnemonic == ZYDIS_MNEMONIC_MOV || instruction.mnemonic == ZYDIS_MNEMONIC_MOVQ)
			moved |= argument_bit(&operands[1]) & ~changed;
		for (unsigned i = 0; i < instruction.operand_count; i++)
			if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				changed |= argument_bit(&operands[i]);
		cursor_bytes(&code, instruction.length);
	}
	return moved;
}

static bool is_in_epilogue(struct cursor code)
{
	return x86_is_in_epilogue(code, 8);
}

static bool parse_operand(const char *text, struct sdt_operand *out)
{
	return x86_parse_operand(&registers_x86_64, text, out);
}

#define COMMON_MEMBERS                                                                                       \
	.stack_pointer = RSP, .frame_pointer = RBP, .pushed_by_call = 8, .red_zone = 128,                    \
	.pushes_arguments = true, .first_float_register = XMM0, .last_float_register = MM7,                  \
	.got_relocation = R_X86_64_GLOB_DAT, .is_in_epilogue = is_in_epilogue,                               \
	.parse_operand = parse_operand

static const struct calling_convention calling_microsoft = {
	COMMON_MEMBERS,
	.dwarf_code = DW_CC_LLVM_WIN64,
	.home_size = 8 * ARRAY_LEN(microsoft_order),
	.argument_registers = BIT(RCX) | BIT(RDX) | BIT(R8) | BIT(R9),
	.place_arguments = place_microsoft_arguments,
	.place_result = place_microsoft_result,
};

extern const struct calling_convention calling_x86_64;

/* gcc leaves no mark of ms_abi in DWARF. But System V fills rdi and rsi before any other register. */
static const struct calling_convention *choose_variant(const struct convention_clues *clues)
{
	if (clues->declared == DW_CC_LLVM_WIN64 || clues->has_early_caller_slot)
		return &calling_microsoft;
	uint64_t incoming = clues->first_register;
	if (clues->stores_arguments)
		incoming = registers_moved_first(clues->code);
	if (incoming & calling_microsoft.argument_registers && !(incoming & (BIT(RDI) | BIT(RSI))))
		return &calling_microsoft;
	return &calling_x86_64;
}

static const uint8_t go_integers[] = { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 };

const struct calling_convention calling_x86_64 = {
	COMMON_MEMBERS,
	.go = { go_integers, ARRAY_LEN(go_integers), .float_count = 15 },
	.argument_registers = BIT(RDI) | BIT(RSI) | BIT(RDX) | BIT(RCX) | BIT(R8) | BIT(R9),
	.choose_variant = choose_variant,
	.place_arguments = place_arguments,
	.place_result = place_result,
};
