#include "host/condition/tests/bpf_machine.h"

#include <errno.h>
#include <linux/bpf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define STACK_SIZE 512
#define STACK_TOP UINT64_C(0xffff800000010000)
#define CONTEXT UINT64_C(0xffff800000020000)

struct state {
	const struct bpf_machine *machine;
	uint64_t registers[MAX_BPF_REG];
	uint64_t readable; /* A bit for each register. */
	uint8_t stack[STACK_SIZE];
	bool stack_written[STACK_SIZE];
};

static uint64_t get(const struct state *state, unsigned reg)
{
	assert_true(state->readable & BIT(reg));
	return state->registers[reg];
}

static void set(struct state *state, unsigned reg, uint64_t value)
{
	assert_true(reg < BPF_REG_10);
	state->readable |= BIT(reg);
	state->registers[reg] = value;
}

static uint8_t *stack_bytes(struct state *state, uint64_t address, size_t size, bool writes)
{
	uint64_t at = address - (STACK_TOP - STACK_SIZE);
	assert_true(at <= STACK_SIZE - size && at % size == 0);
	if (writes)
		memset(state->stack_written + at, true, size);
	assert_null(memchr(state->stack_written + at, false, size));
	return state->stack + at;
}

static uint64_t load(struct state *state, uint64_t address, size_t size)
{
	uint64_t value = 0, at = address - CONTEXT;
	if (address >= CONTEXT)
		assert_true(at % size == 0 && at + size <= state->machine->pt_regs_size);
	memcpy(&value,
	       address >= CONTEXT ? state->machine->pt_regs + at : stack_bytes(state, address, size, false),
	       size);
	return value;
}

static void probe_read_user(struct state *state)
{
	const struct bpf_machine *machine = state->machine;
	size_t size = get(state, BPF_REG_2);
	uint8_t *out = stack_bytes(state, get(state, BPF_REG_1), size, true);
	uint64_t address = get(state, BPF_REG_3);
	uint64_t at = (machine->word_size == 4 ? (uint32_t)address : address) - machine->memory_address;
	bool is_mapped = at <= machine->memory_size - size;
	if (is_mapped)
		memcpy(out, machine->memory + at, size);
	else
		memset(out, 0, size);
	state->readable &= ~(BIT(BPF_REG_6) - 1);
	set(state, BPF_REG_0, is_mapped ? 0 : (uint64_t)-EFAULT);
}

static uint64_t calculate(unsigned operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case BPF_ADD:
		return left + right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_LSH:
		return left << right;
	case BPF_RSH:
		return left >> right;
	default:
		assert_int_equal(operation, BPF_ARSH);
		return (uint64_t)((int64_t)left >> right);
	}
}

static bool jumps(unsigned operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case BPF_JEQ:
		return left == right;
	case BPF_JNE:
		return left != right;
	case BPF_JGT:
		return left > right;
	case BPF_JGE:
		return left >= right;
	case BPF_JSGT:
		return (int64_t)left > (int64_t)right;
	default:
		assert_int_equal(operation, BPF_JSGE);
		return (int64_t)left >= (int64_t)right;
	}
}

static uint64_t operand(const struct state *state, const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? get(state, insn->src_reg) : (uint64_t)insn->imm;
}

/* Returns how many of the following instructions to skip. */
static int step(struct state *state, const struct bpf_insn *insn)
{
	static const size_t sizes[] = { [BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8 };
	unsigned operation = BPF_OP(insn->code), target = insn->dst_reg;
	size_t size = sizes[BPF_SIZE(insn->code)];
	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU64:
		set(state, target,
		    operation == BPF_MOV ? operand(state, insn)
		                         : calculate(operation, get(state, target), operand(state, insn)));
		return 0;
	case BPF_LD:
		set(state, target, (uint32_t)insn[0].imm | (uint64_t)insn[1].imm << 32);
		return 1;
	case BPF_LDX:
		set(state, target, load(state, get(state, insn->src_reg) + (uint64_t)insn->off, size));
		return 0;
	case BPF_STX: {
		uint64_t value = get(state, insn->src_reg);
		memcpy(stack_bytes(state, get(state, target) + (uint64_t)insn->off, size, true), &value,
		       size);
		return 0;
	}
	default:
		assert_int_equal(BPF_CLASS(insn->code), BPF_JMP);
		if (operation != BPF_CALL)
			return operation == BPF_JA ||
			                       jumps(operation, get(state, target), operand(state, insn))
			               ? insn->off
			               : 0;
		assert_int_equal(insn->imm, BPF_FUNC_probe_read_user);
		probe_read_user(state);
		return 0;
	}
}

uint64_t bpf_machine_run(const struct bpf_machine *machine, const struct buffer *program)
{
	struct state state = { .machine = machine,
		               .registers = { [BPF_REG_1] = CONTEXT, [BPF_REG_10] = STACK_TOP },
		               .readable = BIT(BPF_REG_1) | BIT(BPF_REG_10) };
	const struct bpf_insn *insns = (const void *)program->data;
	for (size_t at = 0;; at++) {
		assert_true(at < program->size / sizeof(*insns));
		if (insns[at].code == (BPF_JMP | BPF_EXIT))
			return get(&state, BPF_REG_0);
		int skipped = step(&state, &insns[at]);
		assert_true(skipped >= 0);
		at += (size_t)skipped;
	}
}
