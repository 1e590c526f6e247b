#include "arch/frame_rules.h"
#include "arch/riscv64/context.h"
#include "arch/riscv64/helpers.h"

#define CALLER_SAVED ((BIT(32) - BIT(T0) - SAVED_REGISTERS) | BIT(RA))

/* __riscv_restore_N starts by loading a saved register, as no function does. It ends its caller's frame. */
static bool continues_epilogue(struct cursor code)
{
	struct riscv_instruction first = riscv_at(code);
	return first.operation == OP_LD && first.rs1 == SP && BIT(first.rd) & (SAVED_REGISTERS | BIT(RA));
}

static enum flow flow_without_link(struct cursor code, struct riscv_instruction in, const int64_t *distance)
{
	if (distance) {
		bool leaves =
			riscv_follows_epilogue(code) && !continues_epilogue(riscv_moved(code, *distance));
		return leaves ? FLOW_TAIL_CALL : FLOW_JUMP;
	}
	if (in.rs1 == RA && !in.immediate)
		return FLOW_RETURN;
	/* A jump through t0 is a helper routine's return, to the middle of a function. */
	if (in.rs1 != T0 && (riscv_follows_epilogue(code) || riscv_is_in_plt(code)))
		return FLOW_TAIL_CALL;
	return FLOW_UNKNOWN_JUMP;
}

static void decode_jump(struct cursor code, struct riscv_instruction in, uint64_t address,
                        struct instruction *out)
{
	if (in.rd == T0 && riscv_inline_helper(code, out))
		return;
	int64_t distance;
	bool is_direct = riscv_jump_distance(code, &distance);
	if (is_direct)
		out->target = address + (uint64_t)distance;
	if (in.rd == ZERO) {
		out->flow = flow_without_link(code, in, is_direct ? &distance : NULL);
	} else if (in.rd == T1 && riscv_is_in_plt(code)) {
		out->flow = FLOW_TAIL_CALL;
	} else {
		out->flow = is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
		/* What is called through another register follows no convention. */
		out->clobbers = in.rd == RA ? CALLER_SAVED : BIT(32) - BIT(RA);
	}
}

/* A frame of more than 2 KiB has its size in a register. */
static void decode_sum(struct cursor code, struct riscv_instruction in, struct instruction *out)
{
	int64_t amount;
	bool is_sub = in.operation == OP_SUB;
	if (!is_sub && (in.rs2 == SP || in.rs1 == ZERO))
		in = (struct riscv_instruction){ .rd = in.rd, .rs1 = in.rs2, .rs2 = in.rs1 };
	bool may_be_frame = in.rs1 == SP || in.rd == SP;
	if (in.rs1 != ZERO && in.rs2 == ZERO)
		add_effect(out, EFFECT_SET, in.rd, in.rs1, 0);
	else if (in.rs1 != ZERO && may_be_frame && riscv_constant_in(code, in.rs2, &amount))
		add_effect(out, EFFECT_SET, in.rd, in.rs1, is_sub ? -amount : amount);
	else
		out->clobbers = BIT(in.rd);
}

static void decode_data(struct cursor code, struct riscv_instruction in, struct instruction *out)
{
	bool has_base = in.rs1 != ZERO, has_result = in.rd != ZERO;
	if (in.operation == OP_SD && has_base)
		add_effect(out, EFFECT_STORE, in.rs2 == ZERO ? NO_REGISTER : in.rs2, in.rs1, in.immediate);
	else if (in.operation == OP_LD && has_base && has_result)
		add_effect(out, EFFECT_LOAD, in.rd, in.rs1, in.immediate);
	else if (in.operation == OP_ADDI && has_base && has_result)
		add_effect(out, EFFECT_SET, in.rd, in.rs1, in.immediate);
	else if ((in.operation == OP_ADD || in.operation == OP_SUB) && has_result)
		decode_sum(code, in, out);
	else
		out->clobbers = riscv_written(in);
}

static struct instruction decode(struct cursor code, uint64_t address)
{
	struct riscv_instruction in = riscv_at(code);
	struct instruction out = { .length = in.length };
	if (address % 2 || in.operation == OP_ILLEGAL || in.operation == OP_EBREAK) {
		out.flow = FLOW_TRAP;
	} else if (riscv_is_jump(in)) {
		decode_jump(code, in, address, &out);
	} else if (in.operation == OP_BRANCH) {
		out.flow = FLOW_BRANCH;
		out.target = address + (uint64_t)(int64_t)in.immediate;
	} else if (in.operation == OP_ADDI && in.rd == ZERO) {
		out.flow = FLOW_PADDING;
	} else {
		decode_data(code, in, &out);
	}
	for (const struct effect *effect = out.effects; effect < out.effects + out.effect_count; effect++)
		out.pushes_link |= effect->kind == EFFECT_STORE && effect->reg == RA && effect->base == SP;
	return out;
}

const struct instruction_set instructions_riscv64 = {
	.decode = decode,
	.alignment = 2,
	.max_length = 4,
	.direct_call_length = 4,
	.frame_pointer = S0,
	.call_alignment = 16,
	.starts_instruction = riscv_starts_instruction,
};
