#include "arch/frame_rules.h"

#include "arch/riscv64/context.h"
#include "arch/riscv64/helpers.h"

#define LI_A7_RT_SIGRETURN 0x08b00893
#define LI_A7_EXIT 0x05d00893
#define ECALL 0x00000073

extern const struct instruction_set instructions_riscv64;

static bool follows_call(struct cursor code)
{
	struct riscv_instruction before = riscv_step_back(&code);
	return riscv_is_jump(before) && before.rd == RA;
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

const struct frame_rules frame_rules_riscv64 = {
	.link_register = RA,
	.go_link_slot_size = 8,
	.follows_call = follows_call,
	.is_frameless = is_frameless,
	.is_signal_return = is_signal_return,
	.ends_thread = ends_thread,
	.instructions = &instructions_riscv64,
	.helpers = &helper_rules_riscv64,
};
