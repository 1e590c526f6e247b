/* From the Arm Architecture Reference Manual for ARMv7-A, chapter A5. */
#include "arch/arm32/decode.h"

#define NOP 0xe320f000
#define MOV_R0_R0 0xe1a00000
#define MOV_LR_PC 0x01a0e00f /* Without its condition. */
#define PUSH_LR 0xe52de004
#define ADDLS_PC 0x908ff100 /* addls pc, pc, rN, lsl #2 */
#define LDRLS_PC 0x979ff100 /* ldrls pc, [pc, rN, lsl #2] */
#define ADR 0xe28f0000
#define LONGEST_DISPATCH 32
#define PC_AHEAD 8

enum {
	OPCODE_SUB = 2,
	OPCODE_ADD = 4,
	OPCODE_MOV = 13
};

static struct instruction decode_single(uint32_t word, uint32_t pc)
{
	uint32_t base = field(word, 16, 4), moved = field(word, 12, 4);
	bool loads = field(word, 20, 1), indexes_first = field(word, 24, 1);
	bool writes_back = !indexes_first || field(word, 21, 1);
	int32_t offset = signed_by(field(word, 0, 12), field(word, 23, 1));
	if (field(word, 25, 1) || field(word, 22, 1)) /* By a register, or of a byte. */
		return arm_clobber((uint32_t)loads << moved | (uint32_t)writes_back << base);
	if (base == ARM_PC && loads)
		return arm_read_literal(1U << moved, pc + (uint32_t)offset, 4);
	return arm_transfer(
		(struct indexed_transfer){ loads, indexes_first, writes_back, 1, { moved }, base, offset });
}

/* Products, exclusives, and loads and stores of halfwords and pairs. */
static struct instruction decode_extra(uint32_t word, uint32_t pc)
{
	uint32_t base = field(word, 16, 4), moved = field(word, 12, 4);
	if (!field(word, 5, 2) && field(word, 24, 1))
		return arm_clobber(1U << moved);
	if (!field(word, 5, 2))
		return arm_clobber(1U << base | field(word, 23, 1) << moved);
	bool is_pair = (word & 0x00100040) == 0x40;
	bool loads = is_pair ? !field(word, 5, 1) : field(word, 20, 1);
	bool indexes_first = field(word, 24, 1), writes_back = !indexes_first || field(word, 21, 1);
	int32_t offset = signed_by(field(word, 8, 4) << 4 | field(word, 0, 4), field(word, 23, 1));
	uint32_t loaded = 0;
	if (loads)
		loaded = (is_pair ? 3U : 1U) << moved;
	if (!is_pair || !field(word, 22, 1) || moved % 2)
		return arm_clobber(loaded | (uint32_t)writes_back << base);
	if (base == ARM_PC)
		return arm_read_literal(loaded, pc + (uint32_t)offset, 8);
	return arm_transfer((struct indexed_transfer){
		loads, indexes_first, writes_back, 2, { moved, moved + 1 }, base, offset });
}

/* Where comparisons would be, if they could leave the flags alone. */
static struct instruction decode_miscellaneous(uint32_t word)
{
	if ((word & 0x0ffffff0) == 0x012fff10)
		return arm_jump_to_register(field(word, 0, 4));
	if ((word & 0x0ffffff0) == 0x012fff30)
		return arm_go_to(FLOW_INDIRECT_CALL, 0);
	if ((word & 0x0ff000f0) == 0x01200070)
		return arm_go_to(FLOW_TRAP, 0);
	if ((word & 0x02000090) == 0x80) /* Products of halfwords. */
		return arm_clobber(1U << field(word, 16, 4) | 1U << field(word, 12, 4));
	return arm_clobber(field(word, 12, 4) == ARM_PC ? 0 : 1U << field(word, 12, 4));
}

static struct instruction decode_arithmetic(uint32_t word, uint32_t pc)
{
	uint32_t opcode = field(word, 21, 4), base = field(word, 16, 4), result = field(word, 12, 4);
	if (opcode >> 2 == 2)
		return field(word, 20, 1) ? arm_clobber(0) : decode_miscellaneous(word);
	if (field(word, 25, 1) && (opcode == OPCODE_ADD || opcode == OPCODE_SUB))
		return arm_add_constant(result, base,
		                        signed_by(rotate_right(field(word, 0, 8), 2 * field(word, 8, 4)),
		                                  opcode == OPCODE_ADD),
		                        pc);
	bool is_copy = opcode == OPCODE_MOV && !(word & 0x02000ff0);
	if (is_copy && result == ARM_PC)
		return arm_jump_to_register(field(word, 0, 4));
	if (is_copy)
		return arm_add(result, field(word, 0, 4), 0);
	return arm_clobber(1U << result);
}

static struct instruction decode_media(uint32_t word)
{
	if ((word & 0x0ff000f0) == 0x07f000f0)
		return arm_go_to(FLOW_TRAP, 0);
	bool is_product = field(word, 23, 2) == 2 || field(word, 20, 5) == 0x18;
	return arm_clobber(1U << field(word, is_product ? 16 : 12, 4));
}

static uint32_t branch_target(uint32_t word, uint32_t pc)
{
	return pc + 4 * sign_extend(field(word, 0, 24), 24);
}

static struct instruction decode_unconditional(uint32_t word, uint32_t pc)
{
	if (field(word, 25, 3) == 5) /* blx */
		return arm_go_to(FLOW_CALL, (branch_target(word, pc) + 2 * field(word, 24, 1)) | THUMB_BIT);
	bool is_vector_transfer = (word & 0x0f100000) == 0x04000000;
	return arm_clobber(is_vector_transfer && field(word, 0, 4) != ARM_PC ? 1U << field(word, 16, 4) : 0);
}

static struct instruction decode_conditional(uint32_t word, uint32_t pc)
{
	if ((word & 0x0e000090) == 0x90)
		return decode_extra(word, pc);
	switch (field(word, 25, 3)) {
	case 0:
	case 1:
		return decode_arithmetic(word, pc);
	case 2:
		return decode_single(word, pc);
	case 3:
		return field(word, 4, 1) ? decode_media(word) : decode_single(word, pc);
	case 4:
		return arm_decode_multiple(word);
	case 5:
		return arm_go_to(field(word, 24, 1) ? FLOW_CALL : FLOW_JUMP, branch_target(word, pc));
	default:
		return field(word, 24, 4) == 0xf ? arm_clobber(1) : arm_decode_coprocessor(word, pc);
	}
}

/* The last case may lie in the table's place, so the first entry that is no branch counts too. */
static struct instruction switch_by_branches(struct cursor code, uint32_t pc)
{
	struct jump_table table = { .address = pc, .count = 1, .entry_size = 4, .holds_code = true };
	while (table.count < MAX_CASES && code_at(code, PC_AHEAD + 4 * (table.count - 1), 4) >> 24 == 0xea)
		table.count++;
	return (struct instruction){ .flow = FLOW_TABLE, .table = table };
}

/* clang's adr rB, TABLE; ...; ldr pc, [rB, rN, lsl #2]; TABLE, in code at a fixed address. */
static bool loads_case_through_adr(struct cursor code, uint32_t word)
{
	if ((word & 0xfff0fff0) != 0xe790f100)
		return false;
	for (uint32_t back = 4; back <= LONGEST_DISPATCH; back += 4)
		if (code_at(code, -(int)back, 4) == (ADR | field(word, 16, 4) << 12 | (back - 4)))
			return true;
	return false;
}

/* Jumps that mean more than their own bits say. False for any other instruction. */
static bool decode_idiom(struct cursor code, uint32_t word, uint32_t pc, struct instruction *out)
{
	struct jump_table table = { .address = pc, .count = MAX_CASES, .entry_size = 4, .scale = 1 };
	if (code_at(code, -4, 4) == ((word & 0xf0000000) | MOV_LR_PC)) { /* A call, before ARMv5. */
		*out = arm_go_to(FLOW_INDIRECT_CALL, 0);
	} else if ((word & 0x0ffff010) ==
	           0x008ff000) { /* add pc, pc, rN: gcc's switch, or an unrolled loop */
		*out = switch_by_branches(code, pc);
	} else if ((word & 0x0ff0fff0) == 0x0080f000) { /* clang's add pc, rM, rN */
		table.base = table.address = pc - 4;
		*out = arm_switch(code, 4, table, 0);
	} else if ((word & 0x0ffffff0) == 0x079ff100) { /* ldr pc, [pc, rN, lsl #2] */
		*out = arm_switch(code, PC_AHEAD, table, 0);
	} else if (loads_case_through_adr(code, word)) {
		table.address = pc - 4;
		*out = arm_switch(code, 4, table, 0);
	} else if ((word & 0xfffff000) == 0xe5bcf000) { /* ldr pc, [ip, #N]!, in a PLT entry */
		*out = arm_go_to(FLOW_TAIL_CALL, 0);
	} else if ((word & 0xfffff000) == 0xe5bef000 && code_at(code, -12, 4) == PUSH_LR) {
		/* ldr pc, [lr, #N]!, in the PLT's header. The lazy resolver pops what that has pushed. */
		*out = arm_go_to(FLOW_TAIL_CALL, 0);
		add_effect(out, EFFECT_LOAD, ARM_LR, ARM_SP, 0);
		add_effect(out, EFFECT_SET, ARM_SP, ARM_SP, 4);
	} else if (word == NOP || word == MOV_R0_R0) {
		*out = arm_go_to(FLOW_PADDING, 0);
	} else {
		return false;
	}
	return true;
}

struct instruction arm_decode(struct cursor code, uint64_t address)
{
	uint32_t word = (uint32_t)code_at(code, 0, 4), pc = (uint32_t)address + PC_AHEAD;
	uint32_t condition = field(word, 28, 4);
	struct instruction out;
	if (address % 4)
		out = arm_go_to(FLOW_TRAP, 0);
	else if (condition > ARM_ALWAYS)
		out = decode_unconditional(word, pc);
	else if (!decode_idiom(code, word, pc, &out))
		out = decode_conditional(word, pc);
	out.length = 4;
	out.condition = arm_condition(condition);
	if (out.flow == FLOW_JUMP) {
		uint32_t before = (uint32_t)code_at(code, -4, 4) & 0xfffffff0;
		out.guards_table = before == ADDLS_PC || before == LDRLS_PC;
	}
	return out;
}
