#include "arch/riscv64/context.h"

#define REACH 32 /* In instructions: a scheduler may put this many others among those of an epilogue. */
#define PLT_HEADER_LENGTH 8

/* Moves `code` back to the instruction that last wrote the register. It stops at a jump too. */
static struct riscv_instruction last_writer(struct cursor *code, unsigned reg)
{
	for (int i = 0; i < REACH; i++) {
		struct riscv_instruction in = riscv_step_back(code);
		if (!riscv_runs_on(in) || riscv_written(in) & BIT(reg))
			return in;
	}
	return (struct riscv_instruction){ .operation = OP_ILLEGAL };
}

bool riscv_constant_in(struct cursor code, unsigned reg, int64_t *value)
{
	struct riscv_instruction in = last_writer(&code, reg);
	*value = 0;
	if (in.operation == OP_ADDI || in.operation == OP_ADDIW) {
		*value = in.immediate;
		if (in.rs1 == ZERO)
			return true;
		in = last_writer(&code, in.rs1);
	}
	*value += in.immediate;
	return in.operation == OP_LUI && *value == (int32_t)*value;
}

static bool pops(struct riscv_instruction in, unsigned reg)
{
	return in.operation == OP_LD && in.rd == reg && in.rs1 == SP;
}

static bool raises_stack(struct riscv_instruction in)
{
	return in.operation == OP_ADDI && in.rd == SP && in.rs1 == SP && in.immediate > 0;
}

bool riscv_follows_epilogue(struct cursor code)
{
	int64_t distance;
	bool is_direct = riscv_jump_distance(code, &distance);
	if (!raises_stack(last_writer(&code, SP)))
		return false;
	/* Just after a call, it is arguments that were released. A function that makes none has no ra to
	 * load. */
	struct riscv_instruction link_writer = last_writer(&code, RA);
	return pops(link_writer, RA) || (!is_direct && link_writer.rd != RA);
}

static bool releases_frame_soon(struct cursor code)
{
	for (int i = 0; i < REACH; i++) {
		struct riscv_instruction in = riscv_at(code);
		if (in.rd == SP || !riscv_runs_on(in))
			return raises_stack(in);
		code = riscv_moved(code, in.length);
	}
	return false;
}

/* clang writes no CFI for epilogues before version 20, so only the code can tell. */
bool riscv_is_in_epilogue(struct cursor code)
{
	struct cursor at = code;
	if (pops(last_writer(&at, S0), S0) && releases_frame_soon(at))
		return true;
	struct riscv_instruction move = last_writer(&code, SP);
	if (move.operation == OP_ADDI)
		return raises_stack(move) || move.rs1 == S0;
	int64_t amount;
	if (move.operation == OP_SUB)
		return move.rs1 == S0;
	return move.operation == OP_ADD && !(riscv_constant_in(code, move.rs2, &amount) && amount < 0);
}

static bool is_plt_entry(struct cursor code)
{
	struct riscv_instruction upper = riscv_at(code), load = riscv_at(riscv_moved(code, 4));
	struct riscv_instruction jump = riscv_at(riscv_moved(code, 8));
	return upper.operation == OP_AUIPC && upper.rd == T3 && load.operation == OP_LD && load.rd == T3 &&
	       load.rs1 == T3 && jump.operation == OP_JALR && jump.rd == T1 && jump.rs1 == T3;
}

/* It starts with auipc and sub t1, t1, t3, and ends with jr t3. */
static bool is_plt_header(struct cursor code)
{
	struct riscv_instruction index = riscv_at(riscv_moved(code, 4));
	struct riscv_instruction jump = riscv_at(riscv_moved(code, INT64_C(4) * (PLT_HEADER_LENGTH - 1)));
	return riscv_at(code).operation == OP_AUIPC && index.operation == OP_SUB && index.rd == T1 &&
	       index.rs1 == T1 && index.rs2 == T3 && jump.operation == OP_JALR && jump.rd == ZERO &&
	       jump.rs1 == T3;
}

bool riscv_is_in_plt(struct cursor code)
{
	for (int64_t back = 0; back < PLT_HEADER_LENGTH; back++) {
		struct cursor first = riscv_moved(code, -4 * back);
		if (is_plt_header(first) || (back < 3 && is_plt_entry(first)))
			return true;
	}
	return false;
}

bool riscv_jumps_to_sum(struct cursor code)
{
	return last_writer(&code, riscv_at(code).rs1).operation == OP_ADD;
}
