/* From the System V i386 psABI, "Function calling sequence". */
#include "arch/calling.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include "arch/frame_rules.h"
#include "arch/x86/calling.h"
#include "arch/x86_32/register_list.h"

#define MAX_FOLLOWED 128 /* Instructions. */
#define SHORT_JUMP 0xeb  /* As from the end of one branch of an if. */

extern const struct frame_rules frame_rules_x86_32;

enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP
};

static void place_arguments(struct passed_type result, const struct passed_type *types, size_t count,
                            struct passed_at *places)
{
	if (result.class == PASSED_UNKNOWN)
		return;
	uint64_t offset = result.class == PASSED_AGGREGATE ? 4 : 0; /* The result's address comes first. */
	for (size_t i = 0; i < count && types[i].class != PASSED_UNKNOWN && types[i].size < BIT(24); i++) {
		if (types[i].class == PASSED_FLOAT && types[i].size == 16)
			return; /* __float128 is aligned further. */
		places[i] = (struct passed_at){ .where = PASSED_ON_STACK, .stack_offset = offset };
		offset += (types[i].size + 3) / 4 * 4;
	}
}

static struct passed_at place_result(struct passed_type result)
{
	if (result.class == PASSED_FLOAT)
		return (struct passed_at){ .where = PASSED_IN_FLOAT_REGISTERS };
	if (result.class == PASSED_UNKNOWN)
		return (struct passed_at){ 0 };
	return (struct passed_at){ .where = PASSED_IN_REGISTERS,
		                   .by_reference = result.class == PASSED_AGGREGATE,
		                   .registers = { EAX, EDX } };
}

/* How far below the CFA each pointer stands. */
struct depths {
	int64_t esp, ebp;
	bool has_ebp;
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool reads_slot(const ZydisDecodedOperand *operand, struct depths depths, int64_t offset)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !(operand->actions & ZYDIS_OPERAND_ACTION_READ) ||
	    operand->mem.index != ZYDIS_REGISTER_NONE)
		return false;
	if (operand->mem.base == ZYDIS_REGISTER_ESP)
		return operand->mem.disp.value - depths.esp == offset;
	return operand->mem.base == ZYDIS_REGISTER_EBP && depths.has_ebp &&
	       operand->mem.disp.value - depths.ebp == offset;
}

/* `next` stands after the instruction. False where the code may go elsewhere, or esp can no longer be told.
 */
static bool follow(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                   struct cursor next, struct depths *depths)
{
	ZydisMnemonic mnemonic = instruction->mnemonic;
	bool writes_first =
		instruction->operand_count_visible && operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	if (writes_first && is_register(&operands[0], ZYDIS_REGISTER_EBP)) {
		depths->has_ebp =
			mnemonic == ZYDIS_MNEMONIC_MOV && is_register(&operands[1], ZYDIS_REGISTER_ESP);
		depths->ebp = depths->esp;
	}
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
		depths->esp += mnemonic == ZYDIS_MNEMONIC_PUSH ? 4 : -4;
		return true;
	}
	if (instruction->meta.category == ZYDIS_CATEGORY_COND_BR) /* As if it were not taken. */
		return true;
	/* Position-independent code calls the next instruction, or a thunk, to learn its own address. */
	if (mnemonic == ZYDIS_MNEMONIC_CALL && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		int64_t distance = operands[0].imm.value.s;
		depths->esp += distance ? 0 : 4;
		cursor_seek(&next, next.pos + (uint64_t)distance);
		return !distance || frame_rules_x86_32.is_frameless(next);
	}
	if (writes_first && is_register(&operands[0], ZYDIS_REGISTER_ESP)) {
		if (mnemonic != ZYDIS_MNEMONIC_SUB || operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		depths->esp += operands[1].imm.value.s;
		return true;
	}
	for (unsigned i = instruction->operand_count_visible; i < instruction->operand_count; i++)
		if (is_register(&operands[i], ZYDIS_REGISTER_EIP) ||
		    is_register(&operands[i], ZYDIS_REGISTER_ESP))
			return false;
	return true;
}

static bool loads_argument(struct cursor code, uint64_t stack_offset)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	struct depths depths = { .esp = 4 };
	for (unsigned count = 0; count < MAX_FOLLOWED && cursor_left(&code); count++) {
		ZydisDecodedInstruction instruction;
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data + code.pos, cursor_left(&code),
		                                         &instruction, operands)))
			return false;
		for (unsigned i = 0; i < instruction.operand_count_visible; i++)
			if (reads_slot(&operands[i], depths, (int64_t)stack_offset))
				return true;
		cursor_bytes(&code, instruction.length);
		if (instruction.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && instruction.opcode == SHORT_JUMP)
			cursor_seek(&code, code.pos + (uint64_t)operands[0].imm.value.s);
		else if (!follow(&instruction, operands, code, &depths))
			return false;
	}
	return false;
}

static bool is_in_epilogue(struct cursor code)
{
	return x86_is_in_epilogue(code, 4);
}

static bool parse_operand(const char *text, struct sdt_operand *out)
{
	return x86_parse_operand(&registers_x86_32, text, out);
}

const struct calling_convention calling_x86_32 = {
	.stack_pointer = ESP,
	.frame_pointer = EBP,
	.pushed_by_call = 4,
	.pushes_arguments = true,
	.argument_registers = BIT(EAX) | BIT(ECX) | BIT(EDX),
	.first_float_register = 11,
	.last_float_register = 36,
	.got_relocation = R_386_GLOB_DAT,
	.place_arguments = place_arguments,
	.place_result = place_result,
	.loads_argument = loads_argument,
	.is_in_epilogue = is_in_epilogue,
	.parse_operand = parse_operand,
};
