/* The fields are those of the RISC-V Instruction Set Manual, volume I, "RV32/64G Instruction Set Listings".
 */
#include "arch/riscv64/encoding.h"

#include "arch/frame_rules.h"

#define ECALL 0x00000073
#define EBREAK 0x00100073
#define LONGEST_AMBIGUOUS_RUN 256 /* In halfwords. */

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

/* A piece of an immediate, moved to bit `to`. */
static uint32_t piece(uint32_t word, unsigned low, unsigned width, unsigned to)
{
	return field(word, low, width) << to;
}

static int32_t with_sign(uint32_t value, unsigned width)
{
	return (int32_t)((int64_t)(value ^ BIT(width - 1)) - (int64_t)BIT(width - 1));
}

static struct riscv_instruction make(enum riscv_operation operation, uint32_t rd, uint32_t rs1, uint32_t rs2,
                                     int32_t immediate)
{
	return (struct riscv_instruction){ operation, 0, (uint8_t)rd, (uint8_t)rs1, (uint8_t)rs2, immediate };
}

static struct riscv_instruction writing(uint32_t rd)
{
	return make(OP_OTHER, rd, ZERO, ZERO, 0);
}

static const struct riscv_instruction illegal = { .operation = OP_ILLEGAL };

/* One of the eight registers that three bits can name. */
static uint32_t short_register(uint32_t half, unsigned low)
{
	return S0 + field(half, low, 3);
}

static struct riscv_instruction expand_quadrant_0(uint32_t half)
{
	uint32_t data = short_register(half, 2), base = short_register(half, 7);
	int32_t offset = (int32_t)(piece(half, 10, 3, 3) | piece(half, 5, 2, 6));
	switch (field(half, 13, 3)) {
	case 0: /* c.addi4spn */
		offset = (int32_t)(piece(half, 11, 2, 4) | piece(half, 7, 4, 6) | piece(half, 6, 1, 2) |
		                   piece(half, 5, 1, 3));
		return offset ? make(OP_ADDI, data, SP, ZERO, offset) : illegal;
	case 2: /* c.lw */
		return writing(data);
	case 3:
		return make(OP_LD, data, base, ZERO, offset);
	case 4: /* Zcb's loads and stores of bytes and halfwords. */
		return writing(field(half, 11, 1) ? ZERO : data);
	case 7:
		return make(OP_SD, ZERO, base, data, offset);
	default:
		return writing(ZERO);
	}
}

static struct riscv_instruction expand_lui_or_stack_move(uint32_t half, uint32_t rd, int32_t small)
{
	if (rd != SP)
		return small ? make(OP_LUI, rd, ZERO, ZERO, small * 4096) : writing(ZERO); /* Or c.mop. */
	uint32_t amount = piece(half, 12, 1, 9) | piece(half, 6, 1, 4) | piece(half, 5, 1, 6) |
	                  piece(half, 3, 2, 7) | piece(half, 2, 1, 5);
	return amount ? make(OP_ADDI, SP, SP, ZERO, with_sign(amount, 10)) : illegal;
}

static struct riscv_instruction expand_quadrant_1(uint32_t half)
{
	uint32_t rd = field(half, 7, 5), short_rd = short_register(half, 7), distance;
	int32_t small = with_sign(piece(half, 12, 1, 5) | field(half, 2, 5), 6);
	switch (field(half, 13, 3)) {
	case 0:
		return make(OP_ADDI, rd, rd, ZERO, small);
	case 1:
		return rd ? make(OP_ADDIW, rd, rd, ZERO, small) : illegal;
	case 2: /* c.li */
		return make(OP_ADDI, rd, ZERO, ZERO, small);
	case 3:
		return expand_lui_or_stack_move(half, rd, small);
	case 4:
		if ((half & 0x1c60) == 0x0c00)
			return make(OP_SUB, short_rd, short_rd, short_register(half, 2), 0);
		return writing(short_rd);
	case 5: /* c.j */
		distance = piece(half, 12, 1, 11) | piece(half, 11, 1, 4) | piece(half, 9, 2, 8) |
		           piece(half, 8, 1, 10) | piece(half, 7, 1, 6) | piece(half, 6, 1, 7) |
		           piece(half, 3, 3, 1) | piece(half, 2, 1, 5);
		return make(OP_JAL, ZERO, ZERO, ZERO, with_sign(distance, 12));
	default: /* c.beqz, c.bnez */
		distance = piece(half, 12, 1, 8) | piece(half, 10, 2, 3) | piece(half, 5, 2, 6) |
		           piece(half, 3, 2, 1) | piece(half, 2, 1, 5);
		return make(OP_BRANCH, ZERO, short_rd, ZERO, with_sign(distance, 9));
	}
}

/* c.mv and c.jr; or, with bit 12, c.add, c.jalr and c.ebreak. */
static struct riscv_instruction expand_move_or_jump(uint32_t half, uint32_t rd, uint32_t rs2)
{
	bool has_bit_12 = field(half, 12, 1);
	if (rs2)
		return has_bit_12 ? make(OP_ADD, rd, rd, rs2, 0) : make(OP_ADDI, rd, rs2, ZERO, 0);
	if (rd)
		return make(OP_JALR, has_bit_12 ? RA : ZERO, rd, ZERO, 0);
	return has_bit_12 ? make(OP_EBREAK, ZERO, ZERO, ZERO, 0) : illegal;
}

static struct riscv_instruction expand_quadrant_2(uint32_t half)
{
	uint32_t rd = field(half, 7, 5), rs2 = field(half, 2, 5);
	switch (field(half, 13, 3)) {
	case 0:
		return make(OP_SLLI, rd, rd, ZERO, (int32_t)(piece(half, 12, 1, 5) | rs2));
	case 2: /* c.lwsp */
		return writing(rd);
	case 3:
		return make(OP_LD, rd, SP, ZERO,
		            (int32_t)(piece(half, 12, 1, 5) | piece(half, 5, 2, 3) | piece(half, 2, 3, 6)));
	case 4:
		return expand_move_or_jump(half, rd, rs2);
	case 7:
		return make(OP_SD, ZERO, SP, rs2, (int32_t)(piece(half, 10, 3, 3) | piece(half, 7, 3, 6)));
	default:
		return writing(ZERO);
	}
}

enum major_opcode {
	MAJOR_LOAD = 0x03,
	MAJOR_LOAD_FP = 0x07,
	MAJOR_MISC_MEM = 0x0f,
	MAJOR_OP_IMM = 0x13,
	MAJOR_AUIPC = 0x17,
	MAJOR_OP_IMM_32 = 0x1b,
	MAJOR_STORE = 0x23,
	MAJOR_STORE_FP = 0x27,
	MAJOR_AMO = 0x2f,
	MAJOR_OP = 0x33,
	MAJOR_LUI = 0x37,
	MAJOR_OP_32 = 0x3b,
	MAJOR_MADD = 0x43,
	MAJOR_MSUB = 0x47,
	MAJOR_NMSUB = 0x4b,
	MAJOR_NMADD = 0x4f,
	MAJOR_OP_FP = 0x53,
	MAJOR_OP_V = 0x57,
	MAJOR_BRANCH = 0x63,
	MAJOR_JALR = 0x67,
	MAJOR_JAL = 0x6f,
	MAJOR_SYSTEM = 0x73,
	MAJOR_OP_VE = 0x77,
};

static struct riscv_instruction read_control(uint32_t word, uint32_t rd, uint32_t rs1, uint32_t rs2)
{
	uint32_t funct3 = field(word, 12, 3), distance;
	switch (field(word, 0, 7)) {
	case MAJOR_BRANCH:
		distance = piece(word, 31, 1, 12) | piece(word, 25, 6, 5) | piece(word, 8, 4, 1) |
		           piece(word, 7, 1, 11);
		return funct3 / 2 == 1 ? illegal : make(OP_BRANCH, ZERO, rs1, rs2, with_sign(distance, 13));
	case MAJOR_JALR:
		return funct3 ? illegal : make(OP_JALR, rd, rs1, ZERO, with_sign(word >> 20, 12));
	case MAJOR_JAL:
		distance = piece(word, 31, 1, 20) | piece(word, 21, 10, 1) | piece(word, 20, 1, 11) |
		           piece(word, 12, 8, 12);
		return make(OP_JAL, rd, ZERO, ZERO, with_sign(distance, 21));
	default:
		if (word == ECALL)
			return make(OP_ECALL, A0, ZERO, ZERO, 0);
		if (word == EBREAK)
			return make(OP_EBREAK, ZERO, ZERO, ZERO, 0);
		/* `unimp` is a write to a read-only counter. */
		return word == 0xc0001073 ? illegal : make(OP_CSR, rd, ZERO, ZERO, 0);
	}
}

static bool gives_integer(uint32_t word)
{
	uint32_t funct3 = field(word, 12, 3), funct5 = field(word, 27, 5);
	if (field(word, 0, 7) == MAJOR_OP_FP) /* A comparison, a conversion, or a move of the bits. */
		return funct5 == 0x14 || funct5 == 0x18 || funct5 == 0x1c;
	/* vsetvl and its kin; vmv.x.s, vcpop and vfirst. */
	return funct3 == 7 || (funct3 == 2 && field(word, 26, 6) == 0x10);
}

static struct riscv_instruction read_full(uint32_t word)
{
	uint32_t rd = field(word, 7, 5), rs1 = field(word, 15, 5), rs2 = field(word, 20, 5);
	uint32_t funct3 = field(word, 12, 3), funct7 = field(word, 25, 7);
	int32_t immediate = with_sign(word >> 20, 12), upper = with_sign(word & ~0xfffU, 32);
	switch (field(word, 0, 7)) {
	case MAJOR_LOAD:
		return funct3 == 3 ? make(OP_LD, rd, rs1, ZERO, immediate) : writing(rd);
	case MAJOR_STORE:
		return funct3 == 3 ? make(OP_SD, ZERO, rs1, rs2, with_sign(funct7 << 5 | rd, 12))
		                   : writing(ZERO);
	case MAJOR_OP_IMM:
		if (funct3 == 1 && funct7 <= 1)
			return make(OP_SLLI, rd, rs1, ZERO, immediate);
		return funct3 ? writing(rd) : make(OP_ADDI, rd, rs1, ZERO, immediate);
	case MAJOR_OP_IMM_32:
		return funct3 ? writing(rd) : make(OP_ADDIW, rd, rs1, ZERO, immediate);
	case MAJOR_LUI:
		return make(OP_LUI, rd, ZERO, ZERO, upper);
	case MAJOR_AUIPC:
		return make(OP_AUIPC, rd, ZERO, ZERO, upper);
	case MAJOR_OP:
		return funct3 || funct7 & ~0x20U ? writing(rd)
		                                 : make(funct7 ? OP_SUB : OP_ADD, rd, rs1, rs2, 0);
	case MAJOR_OP_32:
		return writing(rd);
	case MAJOR_AMO:
		return funct7 >> 3 == 1 ? make(funct7 & 4 ? OP_SC : OP_LR, rd, rs1, rs2, 0) : writing(rd);
	case MAJOR_MISC_MEM:
		return make(OP_FENCE, ZERO, ZERO, ZERO, 0);
	case MAJOR_OP_FP:
	case MAJOR_OP_V:
		return writing(gives_integer(word) ? rd : ZERO);
	case MAJOR_LOAD_FP:
	case MAJOR_STORE_FP:
	case MAJOR_MADD:
	case MAJOR_MSUB:
	case MAJOR_NMSUB:
	case MAJOR_NMADD:
	case MAJOR_OP_VE:
		return writing(ZERO);
	case MAJOR_BRANCH:
	case MAJOR_JALR:
	case MAJOR_JAL:
	case MAJOR_SYSTEM:
		return read_control(word, rd, rs1, rs2);
	default:
		return make(OP_VENDOR, rd, rs1, rs2, 0);
	}
}

struct riscv_instruction riscv_at(struct cursor code)
{
	static struct riscv_instruction (*const quadrants[])(
		uint32_t) = { expand_quadrant_0, expand_quadrant_1, expand_quadrant_2 };
	code.big_endian = false; /* Instructions are little-endian in every file. */
	uint32_t word = (uint32_t)cursor_uint(&code, 2), quadrant = word & 3;
	bool is_compressed = quadrant < ARRAY_LEN(quadrants);
	if (!is_compressed)
		word |= (uint32_t)cursor_uint(&code, 2) << 16;
	if (code.failed || (word & 0x1f) == 0x1f)
		return illegal;
	struct riscv_instruction in = is_compressed ? quadrants[quadrant](word) : read_full(word);
	in.length = is_compressed ? 2 : 4;
	return in;
}

/* A halfword that cannot start a full instruction ends one, of either length. Those after it pair up. */
bool riscv_starts_instruction(struct cursor code)
{
	int run = 0;
	while (run < LONGEST_AMBIGUOUS_RUN && (code_at(code, -2 * (run + 1), 1) & 3) == 3)
		run++;
	return !code.failed && code.pos % 2 == 0 && run % 2 == 0 && run < LONGEST_AMBIGUOUS_RUN;
}

struct riscv_instruction riscv_step_back(struct cursor *code)
{
	uint8_t length = riscv_starts_instruction(riscv_moved(*code, -2)) ? 2 : 4;
	*code = riscv_moved(*code, -length);
	struct riscv_instruction in = riscv_at(*code);
	return in.length == length ? in : illegal;
}

bool riscv_jump_distance(struct cursor code, int64_t *distance)
{
	struct riscv_instruction jump = riscv_at(code);
	*distance = jump.immediate;
	if (jump.operation != OP_JALR)
		return jump.operation == OP_JAL || jump.operation == OP_BRANCH;
	struct riscv_instruction before = riscv_step_back(&code);
	*distance += (int64_t)before.immediate - before.length;
	return before.operation == OP_AUIPC && before.rd == jump.rs1;
}
