/* What is refused follows Linux 6.1's arch/x86/kernel/uprobes.c. */
#include <Zydis/Zydis.h>
#include <string.h>

#include "arch/probe_rules.h"

static bool has_prefix(const ZydisDecodedInstruction *instruction, uint8_t prefix)
{
	for (size_t i = 0; i < instruction->raw.prefix_count; i++)
		if (instruction->raw.prefixes[i].value == prefix)
			return true;
	return false;
}

static bool is_one_of(uint8_t opcode, const char *opcodes)
{
	return opcode && strchr(opcodes, opcode);
}

static const char *judge_opcode(uint8_t opcode, unsigned word_size)
{
	if (is_one_of(opcode, "\x07\x17\x1f"))
		return VERDICT_KERNEL("a pop of a segment register");
	if (is_one_of(opcode, "\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef"))
		return VERDICT_KERNEL("port input or output");
	if (is_one_of(opcode, "\xcc\xcd\xce\xcf\xf1"))
		return VERDICT_KERNEL("an interrupt instruction");
	if (is_one_of(opcode, "\xf4\xfa\xfb"))
		return VERDICT_KERNEL("a privileged instruction");
	if (word_size == 8 &&
	    is_one_of(opcode, "\x06\x0e\x16\x1e\x27\x2f\x37\x3f\x60\x61\x62\x82\x9a\xd4\xd5\xd6\xea"))
		return VERDICT_KERNEL("not a 64-bit instruction");
	return NULL;
}

static bool is_relative_branch(uint8_t opcode)
{
	return (opcode & 0xf0) == 0x70 || is_one_of(opcode, "\xe8\xe9\xeb");
}

/* The kernel reads the opcode after a VEX or EVEX prefix as if it were from the one-byte table. */
static const char *judge_vector(const ZydisDecodedInstruction *instruction, unsigned word_size)
{
	uint8_t opcode = instruction->opcode;
	if (judge_opcode(opcode, word_size) || instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ||
	    (opcode == 0x8e && instruction->raw.modrm.reg == 2))
		return VERDICT_KERNEL("a vector instruction");
	if (is_relative_branch(opcode) || is_one_of(opcode, "\x90\x9a\x9d\xc2\xc3\xca\xcb\xea"))
		return "is a vector instruction that the kernel would take for a branch, and get wrong";
	return NULL;
}

static const char *judge_instruction(const ZydisDecodedInstruction *instruction, unsigned word_size)
{
	if (has_prefix(instruction, 0xf0))
		return VERDICT_KERNEL("an instruction with a lock prefix");
	for (const char *prefix = "\x26\x2e\x36\x3e"; *prefix; prefix++)
		if (has_prefix(instruction, (uint8_t)*prefix))
			return VERDICT_KERNEL("an instruction with a cs, ds, es, ss or notrack prefix");
	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	    instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return judge_vector(instruction, word_size);

	uint8_t opcode = instruction->opcode;
	bool is_one_byte = instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	bool is_near_jump = instruction->opcode_map == ZYDIS_OPCODE_MAP_0F && (opcode & 0xf0) == 0x80;
	if (has_prefix(instruction, 0x66) && (is_near_jump || (is_one_byte && is_relative_branch(opcode))))
		return VERDICT_KERNEL("a branch with a 16-bit prefix");
	/* Its table of two-byte opcodes is never reached: 0x0f passes the first table. */
	if (!is_one_byte)
		return NULL;
	if (opcode == 0x8e && instruction->raw.modrm.reg == 2)
		return VERDICT_KERNEL("a move to ss");
	return judge_opcode(opcode, word_size);
}

static ZydisDecoder decoder_for(unsigned word_size)
{
	ZydisDecoder decoder;
	if (word_size == 8)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	return decoder;
}

static bool decode(struct cursor code, size_t at, unsigned word_size, ZydisDecodedInstruction *instruction)
{
	ZydisDecoder decoder = decoder_for(word_size);
	return at < code.size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data + at,
	                                                                    code.size - at, instruction));
}

static bool makes_sum(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *source)
{
	if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA)
		return source->mem.index != ZYDIS_REGISTER_NONE;
	return instruction->mnemonic == ZYDIS_MNEMONIC_ADD && source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

bool x86_jumps_to_sum(struct cursor code, size_t offset, unsigned word_size)
{
	ZydisDecoder decoder = decoder_for(word_size);
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisRegister last_sum = ZYDIS_REGISTER_NONE;
	for (size_t at = 0; at <= offset; at += instruction.length) {
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data + at, code.size - at,
		                                         &instruction, operands)))
			return false;
		bool names_register =
			instruction.operand_count_visible && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
		ZydisRegister first = names_register ? operands[0].reg.value : ZYDIS_REGISTER_NONE;
		if (at == offset)
			return names_register && first == last_sum;
		if (names_register && makes_sum(&instruction, &operands[1]))
			last_sum = first;
		else if (first == last_sum || instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			last_sum = ZYDIS_REGISTER_NONE;
	}
	return false;
}

bool x86_has_jump(struct cursor code, unsigned word_size)
{
	ZydisDecodedInstruction instruction;
	for (size_t at = 0; decode(code, at, word_size, &instruction); at += instruction.length)
		if (instruction.meta.category == ZYDIS_CATEGORY_COND_BR ||
		    instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
		    instruction.meta.category == ZYDIS_CATEGORY_RET)
			return true;
	return false;
}

void x86_judge(struct cursor code, unsigned word_size, const char **verdicts)
{
	size_t at = 0;
	ZydisDecodedInstruction instruction;
	while (decode(code, at, word_size, &instruction)) {
		verdicts[at++] = judge_instruction(&instruction, word_size);
		for (size_t i = 1; i < instruction.length; i++)
			verdicts[at++] = VERDICT_INSIDE;
	}
	while (at < code.size)
		verdicts[at++] =
			"is at or after bytes that do not decode, so it may be inside an instruction";
}
