#include "arch/riscv64/helpers.h"

#include "arch/riscv64/encoding.h"

#define LONGEST_HELPER 256 /* In instructions. */
#define NO_PLACE SIZE_MAX

/* A routine has no branches, so it can be run without its data. */
struct helper_run {
	struct instruction so_far; /* Its loads and stores are from the first stack pointer. */
	int64_t sp;
	uint64_t written, constant_mask;
	int16_t constants[32];
};

static bool is_helper_return(struct riscv_instruction in)
{
	return in.operation == OP_JALR && in.rd == ZERO && in.rs1 == T0 && !in.immediate;
}

/* Moves past an instruction that runs on, or along a plain jump. */
static bool advance(struct cursor *code, struct riscv_instruction in)
{
	bool is_jump = in.operation == OP_JAL && in.rd == ZERO;
	*code = riscv_moved(*code, is_jump ? in.immediate : in.length);
	return (is_jump || riscv_runs_on(in)) && !(riscv_written(in) & BIT(T0));
}

static bool move_stack(struct helper_run *run, struct riscv_instruction in)
{
	bool has_constant = run->constant_mask & BIT(in.rs2);
	if (in.rd != SP || in.rs1 != SP)
		return false;
	if (in.operation == OP_ADDI)
		run->sp += in.immediate;
	else if (in.operation == OP_ADD && has_constant)
		run->sp += run->constants[in.rs2];
	else if (in.operation == OP_SUB && has_constant)
		run->sp -= run->constants[in.rs2];
	else
		return false;
	return true;
}

/* gcc's routines share their end, and tell it by a small number how much of the stack to give back. */
static void track_constant(struct helper_run *run, struct riscv_instruction in)
{
	bool shifts = in.operation == OP_SLLI && run->constant_mask & BIT(in.rs1) && in.immediate < 16;
	int64_t value = shifts ? run->constants[in.rs1] * (int64_t)BIT(in.immediate) : in.immediate;
	run->constant_mask &= ~riscv_written(in);
	if ((shifts || (in.operation == OP_ADDI && in.rs1 == ZERO)) && value == (int16_t)value) {
		run->constant_mask |= riscv_written(in);
		run->constants[in.rd] = (int16_t)value;
	}
}

static bool run_instruction(struct helper_run *run, struct riscv_instruction in)
{
	uint64_t written = riscv_written(in);
	if (written & BIT(SP))
		return move_stack(run, in);
	struct instruction *out = &run->so_far;
	bool uses_stack = (in.operation == OP_SD || in.operation == OP_LD) && in.rs1 == SP;
	if (uses_stack && out->effect_count == MAX_EFFECTS - 1)
		return false;
	out->clobbers |= written;
	if (uses_stack && in.operation == OP_SD) {
		bool is_known = in.rs2 != ZERO && !(out->clobbers & BIT(in.rs2));
		add_effect(out, EFFECT_STORE, is_known ? in.rs2 : NO_REGISTER, SP, run->sp + in.immediate);
	} else if (uses_stack && written) {
		add_effect(out, EFFECT_LOAD, in.rd, SP, run->sp + in.immediate);
		out->clobbers &= ~written;
	}
	run->written |= written;
	track_constant(run, in);
	return true;
}

/* Runs the routine that `code` calls up to the position `stop`, or with NO_PLACE up to its return. */
static bool run_helper(struct cursor code, size_t stop, struct helper_run *run)
{
	struct riscv_instruction call = riscv_at(code);
	int64_t distance;
	if (!riscv_is_jump(call) || call.rd != T0 || !riscv_jump_distance(code, &distance))
		return false;
	code = riscv_moved(code, distance);
	for (int i = 0; i < LONGEST_HELPER; i++) {
		struct riscv_instruction in = riscv_at(code);
		if (!code.failed && code.pos == stop)
			return true;
		if (is_helper_return(in))
			return stop == NO_PLACE;
		if (!advance(&code, in) || !run_instruction(run, in))
			return false;
	}
	return false;
}

bool riscv_inline_helper(struct cursor call, struct instruction *out)
{
	struct helper_run run = { .so_far = { .flow = FLOW_NEXT, .length = out->length } };
	if (!run_helper(call, NO_PLACE, &run))
		return false;
	*out = run.so_far;
	out->clobbers |= BIT(T0);
	if (run.sp)
		add_effect(out, EFFECT_SET, SP, SP, run.sp);
	return true;
}

static bool may_be_in_helper(struct cursor code)
{
	for (int i = 0; i < LONGEST_HELPER; i++) {
		struct riscv_instruction in = riscv_at(code);
		if (!advance(&code, in))
			return is_helper_return(in);
	}
	return false;
}

static bool follow_helper(struct cursor call, int64_t distance, struct helper_progress *out)
{
	struct helper_run run = { 0 };
	if (!run_helper(call, call.pos + (size_t)distance, &run))
		return false;
	*out = (struct helper_progress){ .pushed = -run.sp, .written = run.written };
	return true;
}

const struct helper_rules helper_rules_riscv64 = {
	.link_register = T0,
	.call_length = 4,
	.may_be_inside = may_be_in_helper,
	.follow = follow_helper,
};
