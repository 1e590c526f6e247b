#include "arch/frame_rules.h"

#define RET 0xd65f03c0
#define BR_X17 0xd61f0220
#define PUSH_X16_X30 0xa9bf7bf0
#define PUSH_RESOLVER_FRAME 0xa9b327e8 /* stp x8, x9, [sp, #-208]! */
#define MOV_X8_RT_SIGRETURN 0xd2801168
#define MOV_X8_EXIT 0xd2800ba8
#define SVC_0 0xd4000001

static uint64_t instruction(struct cursor code, int index)
{
	return code_at(code, 4 * index, 4);
}

static bool follows_call(struct cursor code)
{
	uint64_t before = instruction(code, -1);
	bool is_bl = (before & 0xfc000000) == 0x94000000;
	bool is_blr = (before & 0xfefff000) == 0xd63f0000; /* With its authenticating forms. */
	return code.pos % 4 == 0 && (is_bl || is_blr);
}

/* adrp x16; ldr x17, [x16, #N]; add x16, x16, #N; br x17. The PLT's header pushes first. */
static bool is_plt_entry(struct cursor code, int first)
{
	return (instruction(code, first) & 0x9f00001f) == 0x90000010 &&
	       (instruction(code, first + 1) & 0xffc003ff) == 0xf9400211 &&
	       (instruction(code, first + 2) & 0xffc003ff) == 0x91000210 &&
	       instruction(code, first + 3) == BR_X17 && instruction(code, first - 1) != PUSH_X16_X30;
}

static bool is_frameless(struct cursor code)
{
	for (int first = -3; first <= 0; first++)
		if (is_plt_entry(code, first))
			return true;
	return instruction(code, 0) == RET ||
	       (instruction(code, 0) == PUSH_X16_X30 && instruction(code, 4) == BR_X17);
}

static bool is_signal_return(struct cursor code, struct signal_layout *out)
{
	/* rt_sigframe: siginfo, the ucontext up to uc_mcontext, then its fault_address. */
	*out = (struct signal_layout){ .offset = 128 + 176 + 8 };
	for (int first = -1; first <= 0; first++)
		if (instruction(code, first) == MOV_X8_RT_SIGRETURN && instruction(code, first + 1) == SVC_0)
			return true;
	return false;
}

static bool ends_thread(struct cursor code)
{
	return instruction(code, 0) == MOV_X8_EXIT && instruction(code, 1) == SVC_0;
}

/* The CFI of glibc's _dl_runtime_resolve leaves out the two words that the PLT has pushed. */
static bool has_wrong_cfi(struct cursor code)
{
	return instruction(code, 0) == PUSH_RESOLVER_FRAME || instruction(code, 1) == PUSH_RESOLVER_FRAME;
}

const struct frame_rules frame_rules_arm64 = {
	.link_register = 30,
	.go_link_slot_size = 16,
	.record = { .frame_pointer = 29 },
	/* mov x8, #220 or #435 */
	.clone = { { { SVC_0, 4 } }, { { 0xd2801b88, 4 }, { 0xd2803668, 4 } } },
	.follows_call = follows_call,
	.is_frameless = is_frameless,
	.is_signal_return = is_signal_return,
	.ends_thread = ends_thread,
	.has_wrong_cfi = has_wrong_cfi,
	.instructions = &instructions_arm64,
};
