#include "arch/frame_rules.h"

#include "arch/riscv64/context.h"
#include "arch/riscv64/helpers.h"

#define LI_A7_RT_SIGRETURN 0x08b00893
#define LI_A7_EXIT 0x05d00893
#define ECALL 0x00000073

/* In instructions. */
#define LONGEST_RESOLVER_PROLOGUE 32
#define LONGEST_HAND_OVER 48

extern const struct instruction_set instructions_riscv64;

static bool hands_over(struct cursor code)
{
	struct riscv_instruction move = riscv_at(code), jump = riscv_at(riscv_moved(code, move.length));
	return move.operation == OP_ADDI && move.rd == SP && move.rs1 != SP && !move.immediate &&
	       jump.operation == OP_JALR && jump.rd == ZERO && jump.rs1 != RA;
}

/*
 * musl's loader sets the stack pointer and jumps to the program, and nothing clears ra. So what its last call
 * left there is saved as if it were the return address of the program's first frame.
 */
static bool leads_into_program(struct cursor code)
{
	struct cursor reached[2 * LONGEST_HAND_OVER + 1] = { code };
	for (size_t i = 0, count = 1; i < MIN_OF(count, (size_t)LONGEST_HAND_OVER); i++) {
		if (hands_over(reached[i]))
			return true;
		struct riscv_instruction in = riscv_at(reached[i]);
		if (in.rd == RA)
			continue;
		if (riscv_runs_on(in) || in.operation == OP_BRANCH)
			reached[count++] = riscv_moved(reached[i], in.length);
		if (in.operation == OP_BRANCH || in.operation == OP_JAL)
			reached[count++] = riscv_moved(reached[i], in.immediate);
	}
	return false;
}

static bool follows_call(struct cursor code)
{
	struct cursor call = code;
	struct riscv_instruction before = riscv_step_back(&call);
	return riscv_is_jump(before) && before.rd == RA && !leads_into_program(code);
}

static bool is_frameless(struct cursor code)
{
	return instructions_riscv64.decode(code, 0).flow == FLOW_RETURN || riscv_is_in_plt(code);
}

static bool is_signal_return(struct cursor code, struct signal_layout *out)
{
	/* rt_sigframe: siginfo, then the ucontext up to uc_mcontext. */
	*out = (struct signal_layout){ .offset = 128 + 176 };
	for (int first = -4; first <= 0; first += 4)
		if (code_at(code, first, 4) == LI_A7_RT_SIGRETURN && code_at(code, first + 4, 4) == ECALL)
			return true;
	return false;
}

static bool ends_thread(struct cursor code)
{
	return code_at(code, 0, 4) == LI_A7_EXIT && code_at(code, 4, 4) == ECALL;
}

/*
 * The CFI of glibc's _dl_runtime_resolve and _dl_runtime_profile is empty, although they build a frame.
 * Once it is built, they pass on what the PLT has left in t1 and t0.
 */
static bool has_wrong_cfi(struct cursor code)
{
	struct riscv_instruction before = { 0 };
	for (int i = 0; i < LONGEST_RESOLVER_PROLOGUE; i++) {
		struct riscv_instruction in = riscv_at(code);
		if (!riscv_runs_on(in) || riscv_written(in) & BIT(T0))
			break;
		if (before.operation == OP_SLLI && before.rs1 == T1 && in.rd == A0 && in.rs1 == T0)
			return true;
		before = in;
		code = riscv_moved(code, in.length);
	}
	return false;
}

const struct frame_rules frame_rules_riscv64 = {
	.link_register = RA,
	.go_link_slot_size = 8,
	.record = { .frame_pointer = 8, .caller_fp_offset = -16, .is_at_top = true },
	/* li a7, 220 or 435 */
	.clone = { { { 0x00000073, 4 } }, { { 0x0dc00893, 4 }, { 0x1b300893, 4 } } },
	.follows_call = follows_call,
	.is_frameless = is_frameless,
	.is_signal_return = is_signal_return,
	.ends_thread = ends_thread,
	.has_wrong_cfi = has_wrong_cfi,
	.instructions = &instructions_riscv64,
	.helpers = &helper_rules_riscv64,
};
