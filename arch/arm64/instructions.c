/* The groups and field names are those of the Arm Architecture Reference Manual's A64 encoding index. */
#include "arch/frame_rules.h"

#define LR 30
#define SP 31 /* Or the zero register, by the instruction. */
#define CALLER_SAVED ((BIT(19) - 1) | BIT(LR))
#define NOP 0xd503201f
#define AUTIASP 0xd50323bf
#define AUTIBSP 0xd50323ff
#define PUSH_X16_X30 0xa9bf7bf0

static unsigned field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	int64_t sign = (int64_t)BIT(width - 1);
	return (field(word, low, width) ^ sign) - sign;
}

static uint32_t earlier(struct cursor code, int count)
{
	return (uint32_t)code_at(code, -4 * count, 4);
}

static void clobber_unless_zero(struct instruction *out, unsigned reg)
{
	out->clobbers |= reg == SP ? 0 : BIT(reg);
}

static void decode_immediate(uint32_t word, struct instruction *out)
{
	unsigned rd = field(word, 0, 5), group = field(word, 23, 3);
	int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
	if ((word & 0xbf800000) == 0x91000000) /* add, sub */
		add_effect(out, EFFECT_SET, rd, field(word, 5, 5), field(word, 30, 1) ? -amount : amount);
	else if ((group == 4 && field(word, 29, 2) != 3) || ((group & 6) == 2 && !field(word, 29, 1)))
		out->clobbers = BIT(rd);
	else
		clobber_unless_zero(out, rd);
}

static void decode_register(struct cursor code, uint32_t word, struct instruction *out)
{
	unsigned rd = field(word, 0, 5), rm = field(word, 16, 5);
	uint32_t before = earlier(code, 1);
	int64_t amount = field(before, 5, 16);
	if ((word & 0xffe0ffe0) == 0xaa0003e0 && rd != SP && rm != SP) /* mov */
		add_effect(out, EFFECT_SET, rd, rm, 0);
	else if ((word & 0xbfe0fc00) == 0x8b206000 && (before & 0xffe0001f) == (0xd2800000 | rm))
		/* How gcc moves sp by more than 12 bits. */
		add_effect(out, EFFECT_SET, rd, field(word, 5, 5), field(word, 30, 1) ? -amount : amount);
	else if ((word & 0x3fe00000) == 0x0b200000) /* add and sub, extended */
		out->clobbers = BIT(rd);
	else if (field(word, 21, 8) != 0xd2) /* A conditional comparison has flags there. */
		clobber_unless_zero(out, rd);
}

struct transfer {
	unsigned registers[2], count, base;
	bool is_load, is_vector, is_whole;
	enum {
		PLAIN,
		POST_INDEX,
		PRE_INDEX = 3
	} indexing; /* Any other value is plain too. */
	int64_t offset;
};

static void add_transfer(const struct transfer *transfer, struct instruction *out)
{
	/* A load of the base itself must come last. */
	bool backwards = transfer->count == 2 && transfer->registers[0] == transfer->base;
	for (unsigned i = 0; i < transfer->count && !transfer->is_vector; i++) {
		unsigned index = i ^ backwards, reg = transfer->registers[index];
		int64_t offset =
			(transfer->indexing == POST_INDEX ? 0 : transfer->offset) + 8 * (int64_t)index;
		if (transfer->is_whole && reg != SP)
			add_effect(out, transfer->is_load ? EFFECT_LOAD : EFFECT_STORE, reg, transfer->base,
			           offset);
		else if (transfer->is_load)
			clobber_unless_zero(out, reg);
	}
	if (transfer->indexing == POST_INDEX || transfer->indexing == PRE_INDEX)
		add_effect(out, EFFECT_SET, transfer->base, transfer->base, transfer->offset);
}

static void decode_memory(uint32_t word, struct instruction *out)
{
	unsigned size = field(word, 30, 2), group = field(word, 28, 2), opc = field(word, 22, 2);
	struct transfer transfer = { .registers = { field(word, 0, 5), field(word, 10, 5) },
		                     .count = 1,
		                     .base = field(word, 5, 5),
		                     .is_load = opc,
		                     .is_vector = field(word, 26, 1),
		                     .is_whole = size == 3 && opc < 2 };
	if (group == 2) {
		transfer.count = 2;
		transfer.is_load = opc & 1;
		transfer.is_whole = size == 2;
		transfer.indexing = field(word, 23, 2);
		transfer.offset = signed_field(word, 15, 7) * (4 << (transfer.is_vector ? size : size / 2));
	} else if (group == 3 && field(word, 24, 1)) {
		transfer.offset = (int64_t)field(word, 10, 12) << size;
	} else if (group == 3 && !field(word, 21, 1)) {
		transfer.indexing = field(word, 10, 2);
		transfer.offset = signed_field(word, 12, 9);
	} else {
		/* A register offset, a literal, an atomic or a vector structure: never how a frame is built.
		 */
		transfer.is_whole = false;
		transfer.is_load = opc || group != 3 || field(word, 10, 2) != 2;
		if (group == 0 && transfer.is_vector && field(word, 23, 1))
			out->clobbers = BIT(transfer.base);
		if (group == 0 && !transfer.is_vector) {
			clobber_unless_zero(out, field(word, 16, 5));
			clobber_unless_zero(out, field(word, 10, 5));
		}
	}
	add_transfer(&transfer, out);
}

/* A jump that closely follows the release of a frame leaves the function. */
static bool follows_epilogue(struct cursor code)
{
	for (int count = 1; count <= 3; count++) {
		uint32_t word = earlier(code, count);
		bool pops_pair = (word & 0x3be003e0) == 0x28c003e0,
		     pops_one = (word & 0x3b700fe0) == 0x384007e0;
		if (pops_pair || pops_one || word == AUTIASP || word == AUTIBSP)
			return true;
		if ((word & 0xff8003ff) == 0x910003ff) /* add sp, sp: it may also free an array. */
			return count == 1 && (earlier(code, 2) & 0xffc003e0) == 0xa94003e0;
		if (field(word, 26, 3) == 5)
			break;
	}
	return false;
}

static void decode_indirect_jump(struct cursor code, uint32_t word, struct instruction *out)
{
	const uint32_t add_x16 = 0x91000210, mask = 0xffc003ff;
	bool in_plt = field(word, 5, 5) == 17 &&
	              ((earlier(code, 1) & mask) == add_x16 || (earlier(code, 2) & mask) == add_x16);
	out->flow = in_plt || follows_epilogue(code) ? FLOW_TAIL_CALL : FLOW_UNKNOWN_JUMP;
	if (in_plt && earlier(code, 4) == PUSH_X16_X30) /* The lazy resolver pops it. */
		add_effect(out, EFFECT_SET, SP, SP, 16);
}

static void decode_control(struct cursor code, uint32_t word, uint64_t address, struct instruction *out)
{
	int64_t distance = 0;
	if ((word & 0x7c000000) == 0x14000000) {
		out->flow = word >> 31 ? FLOW_CALL : follows_epilogue(code) ? FLOW_TAIL_CALL : FLOW_JUMP;
		distance = signed_field(word, 0, 26);
	} else if ((word & 0x7c000000) == 0x34000000 || word >> 24 == 0x54) {
		out->flow = FLOW_BRANCH;
		distance = signed_field(word, 5, (word & 0x7e000000) == 0x36000000 ? 14 : 19);
	} else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) {
		out->flow = FLOW_RETURN;
	} else if ((word & 0xfefff000) == 0xd63f0000) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (word >> 25 == 0x6b) {
		decode_indirect_jump(code, word, out);
	} else if ((word & 0xffe0001f) == 0xd4000001) { /* svc */
		out->clobbers = BIT(0);
	} else if (word >> 24 != 0xd5) {
		out->flow = FLOW_TRAP;
	} else if (field(word, 21, 1)) { /* mrs */
		clobber_unless_zero(out, field(word, 0, 5));
	} else if (word == NOP) {
		out->flow = FLOW_PADDING;
	}
	if (word >> 25 != 0x6b) /* Those go to a register. */
		out->target = address + (uint64_t)(4 * distance);
	if (out->flow == FLOW_CALL || out->flow == FLOW_INDIRECT_CALL)
		out->clobbers = CALLER_SAVED;
}

static void decode_vector(uint32_t word, struct instruction *out)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	bool extracts = (word & 0xbfe0ec00) == 0x0e002c00, counts = (word & 0xff20e000) == 0x0420e000;
	if ((word & 0xff20f000) == 0x04205000) /* addvl, addpl, rdvl */
		out->clobbers = BIT(field(word, 0, 5));
	else if (converts || extracts || counts)
		clobber_unless_zero(out, field(word, 0, 5));
}

static struct instruction decode(struct cursor code, uint64_t address)
{
	struct instruction out = { .length = 4 };
	uint32_t word = earlier(code, 0);
	unsigned group = field(word, 25, 4);
	if (address % 4 || group < 2 || group == 3)
		out.flow = FLOW_TRAP;
	else if ((group & 14) == 8)
		decode_immediate(word, &out);
	else if ((group & 14) == 10)
		decode_control(code, word, address, &out);
	else if ((group & 5) == 4)
		decode_memory(word, &out);
	else if ((group & 7) == 5)
		decode_register(code, word, &out);
	else
		decode_vector(word, &out);
	return out;
}

const struct instruction_set instructions_arm64 = { .decode = decode,
	                                            .alignment = 4,
	                                            .max_length = 4,
	                                            .direct_call_length = 4,
	                                            .frame_pointer = 29,
	                                            .call_alignment = 16 };
