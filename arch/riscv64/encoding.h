/* RV64 instructions, with each compressed one as the full one that it stands for. */
#pragma once

#include "common/cursor.h"

enum riscv_register {
	ZERO = 0,
	RA = 1,
	SP = 2,
	T0 = 5,
	T1 = 6,
	S0 = 8,
	S1 = 9,
	A0 = 10,
	A1 = 11,
	A7 = 17,
	S2 = 18,
	T3 = 28,
};

#define SAVED_REGISTERS (BIT(S0) | BIT(S1) | (BIT(T3) - BIT(S2)))

/* Only those that matter to a frame or to a probe. */
enum riscv_operation {
	OP_ILLEGAL,
	OP_OTHER,  /* It writes no integer register but `rd`. */
	OP_VENDOR, /* It may write any of the three that it seems to name. */
	OP_ADDI,
	OP_ADDIW,
	OP_SLLI,
	OP_LUI,
	OP_AUIPC,
	OP_ADD,
	OP_SUB,
	OP_LD,
	OP_SD,
	OP_JAL,
	OP_JALR,
	OP_BRANCH,
	OP_LR,
	OP_SC,
	OP_FENCE,
	OP_ECALL,
	OP_EBREAK,
	OP_CSR, /* Or anything else that shares its major opcode. */
};

struct riscv_instruction {
	enum riscv_operation operation;
	uint8_t length; /* 0 outside the code, and for one of more than 4 bytes. */
	uint8_t rd;     /* ZERO if it writes no integer register. */
	uint8_t rs1, rs2;
	int32_t immediate;
};

struct riscv_instruction riscv_at(struct cursor code);
/* Exact, unless data lies just before. */
bool riscv_starts_instruction(struct cursor code);
/* Moves `code`, which stands at an instruction, to the one before, and returns that. */
struct riscv_instruction riscv_step_back(struct cursor *code);
/* Stores how far the jump or call at `code` goes. False if that depends on a register. */
bool riscv_jump_distance(struct cursor code, int64_t *distance);

static inline struct cursor riscv_moved(struct cursor code, int64_t distance)
{
	cursor_seek(&code, code.pos + (uint64_t)distance);
	return code;
}

/* Whether the next instruction always runs next. */
static inline bool riscv_runs_on(struct riscv_instruction in)
{
	return in.operation != OP_JAL && in.operation != OP_JALR && in.operation != OP_BRANCH &&
	       in.operation != OP_EBREAK && in.operation != OP_ILLEGAL;
}

static inline bool riscv_is_jump(struct riscv_instruction in)
{
	return in.operation == OP_JAL || in.operation == OP_JALR;
}

/* The integer registers that it can change, as a mask. */
static inline uint64_t riscv_written(struct riscv_instruction in)
{
	uint64_t sources = in.operation == OP_VENDOR ? BIT(in.rs1) | BIT(in.rs2) : 0;
	return (BIT(in.rd) | sources) & ~BIT(ZERO);
}
