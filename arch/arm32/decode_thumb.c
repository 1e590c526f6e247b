/* From the Arm Architecture Reference Manual for ARMv7-A, chapter A6. */
#include "arch/arm32/decode.h"

#define PUSH_WIDE 0xe92d0000
#define POP_WIDE 0xe8bd0000
#define NOP 0xbf00
#define NOP_WIDE 0xf3af8000
#define ADR 0x14 /* In the top 5 bits. */
#define PC_AHEAD 4
#define LONGEST_DISPATCH 22 /* From a switch's comparison to its jump. */
#define LONGEST_WIDE_RUN 64

static uint32_t aligned(uint32_t pc)
{
	return pc & ~3U;
}

static struct instruction go_to_thumb(enum flow flow, uint32_t target)
{
	return arm_go_to(flow, target | THUMB_BIT);
}

/* From the `cmp rN, #last; bhi` that guards a switch; 0 if there is none. */
static uint16_t guarded_cases(struct cursor code)
{
	for (int back = 4; back <= LONGEST_DISPATCH; back += 2) {
		uint32_t half = (uint32_t)code_at(code, -back, 2);
		uint32_t next = (uint32_t)code_at(code, -back + 2, 2);
		bool then_branches = next >> 8 == 0xd8 || (next & 0xfbc0) == 0xf200;
		bool is_wide_compare = (code_at(code, -back - 2, 2) & 0xfff0) == 0xf1b0 && half >> 8 == 0x0f;
		if (then_branches && (is_wide_compare || half >> 11 == 5))
			return (uint16_t)(field(half, 0, 8) + 1);
	}
	return 0;
}

/* tbb and tbh */
static struct instruction decode_table_branch(struct cursor code, uint32_t word, uint32_t pc)
{
	struct jump_table table = { .address = pc,
		                    .base = pc | THUMB_BIT,
		                    .count = guarded_cases(code),
		                    .entry_size = (uint8_t)(1 + field(word, 4, 1)),
		                    .scale = 2 };
	if (!table.count)
		table.count = MAX_CASES;
	return arm_switch(code, PC_AHEAD, table, THUMB_BIT);
}

/* adr rB, TABLE; ldr.w pc, [rB, rN, lsl #2], in code at a fixed address. */
static bool loads_case_from_table(struct cursor code, uint32_t word)
{
	uint32_t adr = (uint32_t)code_at(code, -2, 2);
	return adr >> 11 == ADR && field(adr, 0, 8) <= 2 && field(adr, 8, 3) == field(word, 16, 4);
}

static struct instruction decode_table_load(struct cursor code, uint32_t pc)
{
	uint32_t address = aligned(pc + 2);
	struct jump_table table = {
		.address = address, .count = guarded_cases(code) ?: MAX_CASES, .entry_size = 4, .scale = 1
	};
	return arm_switch(code, PC_AHEAD + (int)(address - pc), table, THUMB_BIT);
}

/* Whether this is a bhi before the jump through a table, or before the adr that finds it. */
static bool guards_table(struct cursor code, uint32_t half, int length)
{
	if (half >> 8 != 0xd8 && (half & 0xfbc0) != 0xf200)
		return false;
	uint32_t next = (uint32_t)code_at(code, length, 2);
	return next == 0xe8df || next >> 11 == ADR;
}

static struct instruction decode_exchange(struct cursor code, uint32_t source, uint32_t pc)
{
	if (source == ARM_PC)
		return arm_go_to(FLOW_JUMP, aligned(pc));
	uint32_t previous = (uint32_t)code_at(code, -2, 2);
	bool follows_sum = (previous & 0xff87) == (0x4400 | source >> 3 << 7 | (source & 7)) &&
	                   field(previous, 3, 4) != ARM_PC;
	if (!follows_sum)
		return arm_jump_to_register(source);
	/*
	 * gcc's long switch adds an entry of the table that follows to the table's address. With no guard it
	 * is a computed goto, and has no table.
	 */
	struct jump_table table = { .address = aligned(pc),
		                    .base = aligned(pc),
		                    .count = guarded_cases(code),
		                    .entry_size = 4,
		                    .scale = 1 };
	return arm_switch(code, PC_AHEAD - (int)(pc % 4), table, THUMB_BIT);
}

static bool is_wide_jump(struct cursor code, int distance)
{
	return (code_at(code, distance, 4) & 0xd000f800) == 0x9000f000;
}

/*
 * adr rB, TABLE; add.w rN, rB, rM, lsl #S; perhaps one more; mov pc, rN. It enters libgcc's unrolled
 * division, whose first entry leads to the others, or clang's table of branches.
 */
static struct instruction decode_move_to_pc(struct cursor code, uint32_t source, uint32_t pc)
{
	for (int back = 6; back <= 10; back += 4) {
		uint32_t adr = (uint32_t)code_at(code, -back, 2), sum = (uint32_t)code_at(code, 2 - back, 4);
		if (adr >> 11 != ADR || (sum & 0x0f30ffff) != (source << 24 | 0xeb00 | field(adr, 8, 3)))
			continue;
		uint32_t first = aligned(pc - (uint32_t)back) + 4 * field(adr, 0, 8);
		struct jump_table table = {
			.address = first | THUMB_BIT, .count = 1, .entry_size = 4, .holds_code = true
		};
		int distance = (int)(first - pc) + PC_AHEAD;
		while (table.count < guarded_cases(code) && is_wide_jump(code, distance) &&
		       is_wide_jump(code, distance + 4 * table.count))
			table.count++;
		return (struct instruction){ .flow = FLOW_TABLE, .table = table };
	}
	return arm_jump_to_register(source);
}

static struct instruction decode_high_registers(struct cursor code, uint32_t half, uint32_t pc)
{
	uint32_t result = field(half, 7, 1) << 3 | field(half, 0, 3), source = field(half, 3, 4);
	switch (field(half, 8, 2)) {
	case 0:
		return arm_clobber(1U << result);
	case 1:
		return arm_clobber(0);
	case 2:
		if (result == ARM_PC)
			return decode_move_to_pc(code, source, pc);
		return arm_add(result, source, 0);
	default:
		break;
	}
	if (field(half, 7, 1))
		return arm_go_to(FLOW_INDIRECT_CALL, 0);
	return decode_exchange(code, source, pc);
}

/* Each bit of the mask above its lowest set one becomes the last bit of a further instruction's condition. */
static struct instruction decode_if_then(uint32_t first, uint32_t mask)
{
	struct instruction out = { .next_conditions = arm_condition(first) };
	for (unsigned i = 1; i < 4 && mask & 7; i++, mask = mask << 1 & 15)
		out.next_conditions |= (uint32_t)arm_condition((first & ~1U) | mask >> 3) << 8 * i;
	return out;
}

static struct instruction decode_narrow_miscellaneous(uint32_t half, uint32_t pc)
{
	if ((half & 0xff00) == 0xb000)
		return arm_add(ARM_SP, ARM_SP, signed_by(4 * field(half, 0, 7), !field(half, 7, 1)));
	if ((half & 0xf500) == 0xb100) /* cbz and cbnz */
		return go_to_thumb(FLOW_BRANCH, pc + (field(half, 9, 1) << 6 | field(half, 3, 5) << 1));
	if ((half & 0xfe00) == 0xb400)
		return arm_decode_multiple(PUSH_WIDE | field(half, 8, 1) << ARM_LR | field(half, 0, 8));
	if ((half & 0xfe00) == 0xbc00)
		return arm_decode_multiple(POP_WIDE | field(half, 8, 1) << ARM_PC | field(half, 0, 8));
	if ((half & 0xff00) == 0xbe00)
		return arm_go_to(FLOW_TRAP, 0);
	if ((half & 0xff00) != 0xbf00)
		return arm_clobber(1U << field(half, 0, 3));
	if (field(half, 0, 4))
		return decode_if_then(field(half, 4, 4), field(half, 0, 4));
	return arm_go_to(half == NOP ? FLOW_PADDING : FLOW_NEXT, 0);
}

static struct instruction decode_narrow(struct cursor code, uint32_t half, uint32_t pc)
{
	uint32_t low = field(half, 0, 3), high = field(half, 8, 3), byte = field(half, 0, 8);
	bool bit_11 = field(half, 11, 1);
	switch (half >> 12) {
	case 0x1:
		if (field(half, 10, 2) == 3)
			return arm_add(low, field(half, 3, 3),
			               signed_by(field(half, 6, 3), !field(half, 9, 1)));
		return arm_clobber(1U << low);
	case 0x2:
		return arm_clobber((uint32_t)!bit_11 << high);
	case 0x3:
		return arm_add(high, high, signed_by(byte, !bit_11));
	case 0x4:
		if (bit_11)
			return arm_read_literal(1U << high, aligned(pc) + 4 * byte, 4);
		if (field(half, 10, 1))
			return decode_high_registers(code, half, pc);
		if (field(half, 8, 2) == 2 && field(half, 6, 2) != 1) /* tst, cmp and cmn */
			return arm_clobber(0);
		return arm_clobber(1U << low);
	case 0x5:
		return arm_clobber(field(half, 9, 3) < 3 ? 0 : 1U << low);
	case 0x6:
	case 0x7:
	case 0x8:
		return arm_clobber((uint32_t)bit_11 << low);
	case 0x9:
		return arm_transfer((struct indexed_transfer){ .loads = bit_11,
		                                               .indexes_first = true,
		                                               .count = 1,
		                                               .registers = { high },
		                                               .base = ARM_SP,
		                                               .offset = (int32_t)(4 * byte) });
	case 0xa:
		return arm_add_constant(high, bit_11 ? ARM_SP : ARM_PC, (int32_t)(4 * byte), aligned(pc));
	case 0xb:
		return decode_narrow_miscellaneous(half, pc);
	case 0xc:
		return arm_clobber(1U << high | (bit_11 ? byte : 0));
	case 0xd:
		if (field(half, 9, 3) == 7) /* svc and udf */
			return field(half, 8, 1) ? arm_clobber(1) : arm_go_to(FLOW_TRAP, 0);
		return go_to_thumb(FLOW_BRANCH, pc + 2 * sign_extend(byte, 8));
	case 0xe:
		return go_to_thumb(FLOW_JUMP, pc + 2 * sign_extend(field(half, 0, 11), 11));
	default:
		return arm_clobber(1U << low);
	}
}

/* Pairs, exclusives and table branches. */
static struct instruction decode_dual(struct cursor code, uint32_t word, uint32_t pc)
{
	uint32_t base = field(word, 16, 4), first = field(word, 12, 4), second = field(word, 8, 4);
	bool loads = field(word, 20, 1), indexes_first = field(word, 24, 1), writes_back = field(word, 21, 1);
	if ((word & 0xffffffe0) == 0xe8dff000)
		return decode_table_branch(code, word, pc);
	bool is_exclusive = !indexes_first && !writes_back;
	if (is_exclusive && loads && (word & 0x008000f0) == 0x00800070) /* ldrexd */
		return arm_clobber(1U << first | 1U << second);
	if (is_exclusive && loads)
		return arm_clobber(1U << first);
	if (is_exclusive) /* A store writes its status. */
		return arm_clobber(1U << (field(word, 23, 1) ? field(word, 0, 4) : second));
	int32_t offset = signed_by(4 * field(word, 0, 8), field(word, 23, 1));
	if (base == ARM_PC)
		return arm_read_literal(1U << first | 1U << second, aligned(pc) + (uint32_t)offset, 8);
	return arm_transfer((struct indexed_transfer){
		loads, indexes_first, writes_back, 2, { first, second }, base, offset });
}

static struct instruction decode_single(uint32_t word, uint32_t pc)
{
	uint32_t base = field(word, 16, 4), moved = field(word, 12, 4);
	bool loads = field(word, 20, 1), is_word = field(word, 21, 2) == 2, is_long = field(word, 23, 1);
	if (field(word, 24, 1) && !loads) /* Of vectors. */
		return arm_clobber(field(word, 0, 4) == ARM_PC ? 0 : 1U << base);
	uint32_t loaded = loads && (is_word || moved != ARM_PC) ? 1U << moved : 0;
	if (base == ARM_PC)
		return arm_read_literal(loaded,
		                        aligned(pc) + (uint32_t)signed_by(field(word, 0, 12), is_long), 4);
	bool is_short = !is_long && field(word, 11, 1), writes_back = is_short && field(word, 8, 1);
	if (!is_word || (!is_long && !is_short))
		return arm_clobber(loaded | (uint32_t)writes_back << base);
	int32_t offset =
		is_long ? (int32_t)field(word, 0, 12) : signed_by(field(word, 0, 8), field(word, 9, 1));
	bool indexes_first = is_long || field(word, 10, 1);
	return arm_transfer(
		(struct indexed_transfer){ loads, indexes_first, writes_back, 1, { moved }, base, offset });
}

static struct instruction decode_control(uint32_t word, uint32_t pc)
{
	uint32_t sign = field(word, 26, 1), j1 = field(word, 13, 1), j2 = field(word, 11, 1);
	uint32_t low = field(word, 0, 11) << 1;
	uint32_t far = sign_extend(sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
	                                   field(word, 16, 10) << 12 | low,
	                           25);
	if (field(word, 12, 1))
		return go_to_thumb(field(word, 14, 1) ? FLOW_CALL : FLOW_JUMP, pc + far);
	if (field(word, 14, 1)) /* blx */
		return arm_go_to(FLOW_CALL, aligned(pc) + far);
	uint32_t near = sign_extend(sign << 20 | j2 << 19 | j1 << 18 | field(word, 16, 6) << 12 | low, 21);
	if (field(word, 23, 3) != 7)
		return go_to_thumb(FLOW_BRANCH, pc + near);
	if (sign)
		return arm_go_to(FLOW_TRAP, 0);
	if (field(word, 21, 2) == 3) /* mrs */
		return arm_clobber(1U << field(word, 8, 4));
	return arm_go_to(word == NOP_WIDE ? FLOW_PADDING : FLOW_NEXT, 0);
}

/* As a result, pc means that only the flags change. */
static struct instruction computing(uint32_t word)
{
	return arm_clobber(field(word, 8, 4) == ARM_PC ? 0 : 1U << field(word, 8, 4));
}

static struct instruction decode_immediate(uint32_t word, uint32_t pc)
{
	uint32_t base = field(word, 16, 4), result = field(word, 8, 4), opcode = field(word, 21, 5);
	uint32_t constant = field(word, 26, 1) << 11 | field(word, 12, 3) << 8 | field(word, 0, 8);
	if (opcode == 0x10 || opcode == 0x15) /* addw and subw */
		return arm_add_constant(result, base, signed_by(constant, opcode == 0x10), aligned(pc));
	if ((opcode != 0x8 && opcode != 0xd) || result == ARM_PC)
		return computing(word);
	static const uint32_t repeats[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	if (constant >> 10)
		constant = rotate_right(0x80 | field(constant, 0, 7), constant >> 7);
	else
		constant = field(constant, 0, 8) * repeats[constant >> 8];
	return arm_add(result, base, signed_by(constant, opcode == 0x8));
}

static struct instruction decode_wide(struct cursor code, uint32_t word, uint32_t pc)
{
	if ((word & 0xef000000) == 0xef000000) /* Arithmetic on vectors. */
		return arm_clobber(0);
	if ((word & 0xec000000) == 0xec000000)
		return arm_decode_coprocessor(word, aligned(pc));
	if ((word & 0xfe000000) == 0xe8000000)
		return field(word, 22, 1) ? decode_dual(code, word, pc) : arm_decode_multiple(word);
	if ((word & 0xf8000000) == 0xf0000000)
		return field(word, 15, 1) ? decode_control(word, pc) : decode_immediate(word, pc);
	if ((word & 0xfff0fff0) == 0xf850f020 && loads_case_from_table(code, word))
		return decode_table_load(code, pc);
	if ((word & 0xfe000000) == 0xf8000000)
		return decode_single(word, pc);
	if ((word & 0xffeff0f0) == 0xea4f0000)
		return arm_add(field(word, 8, 4), field(word, 0, 4), 0);
	if ((word & 0xff800000) == 0xfb800000 && field(word, 12, 4) != ARM_PC) /* Long products. */
		return arm_clobber(1U << field(word, 12, 4) | 1U << field(word, 8, 4));
	return computing(word);
}

struct instruction thumb_decode(struct cursor code, uint64_t address)
{
	assert(address & THUMB_BIT);
	cursor_seek(&code, code.pos - THUMB_BIT);
	uint32_t half = (uint32_t)code_at(code, 0, 2), pc = (uint32_t)address - THUMB_BIT + PC_AHEAD;
	struct instruction out;
	if (half >= THUMB_FIRST_WIDE) {
		out = decode_wide(code, half << 16 | (uint32_t)code_at(code, 2, 2), pc);
		out.length = 4;
	} else {
		out = decode_narrow(code, half, pc);
		out.length = 2;
	}
	out.guards_table = out.flow == FLOW_BRANCH && guards_table(code, half, out.length);
	return out;
}

/* A halfword is an instruction's second if an odd run of those that can start a wide one precedes it. */
bool thumb_starts_instruction(struct cursor code)
{
	int run = 0;
	while (run < LONGEST_WIDE_RUN &&
	       code_at(code, -(int)THUMB_BIT - 2 * (run + 1), 2) >= THUMB_FIRST_WIDE)
		run++;
	return run % 2 == 0;
}
