#include "arch/frame_rules.h"

#include <string.h>

#include "arch/arm32/bits.h"
#include "arch/arm32/exidx.h"
#include "arch/arm32/infer_set.h"

enum {
	SYSCALL_EXIT = 1,
	SYSCALL_SIGRETURN = 119,
	SYSCALL_RT_SIGRETURN = 173
};

/* A ucontext up to uc_mcontext, then its trap_no, error_code and oldmask. An rt_sigframe has a siginfo first.
 */
#define REGISTERS_IN_SIGFRAME (20 + 12)
#define SIGINFO_SIZE 128
#define UCONTEXT_SIZE 744
#define MAX_SIGFRAME_TAIL 24 /* The return code and alignment. */

/* The kernel's user helpers, of which only __kuser_cmpxchg64, just below these, uses the stack. */
#define FRAMELESS_HELPERS 0xffff0fa0
#define HELPERS_END 0xffff1000

static bool follows_call(struct cursor code)
{
	const struct instruction_set *set = &instructions_arm32[code.pos & THUMB_BIT];
	for (size_t length = set->alignment; length <= set->max_length; length += set->alignment) {
		struct cursor at = code;
		cursor_seek(&at, code.pos - length);
		/* The position stands in for the address, which only the call's target depends on. */
		struct instruction before = set->decode(at, code.pos - length);
		if ((before.flow == FLOW_CALL || before.flow == FLOW_INDIRECT_CALL) &&
		    before.length == length)
			return true;
	}
	return false;
}

static bool is_frameless(struct cursor code)
{
	return code_at(code, 0, 4) == 0xe12fff1e; /* bx lr. Thumb's is too short to be sure of. */
}

/* The length of `mov r7, #number` here, in either set, if `svc 0` follows; or 0. */
static int syscall_setup_at(struct cursor code, int distance, uint64_t number)
{
	distance -= (int)(code.pos & THUMB_BIT);
	uint64_t word = code_at(code, distance, 4);
	if (word == (0xdf002700 | number))
		return 2;
	bool is_thumb = word == (0x0700f04f | number << 16) && code_at(code, distance + 4, 2) == 0xdf00;
	bool is_arm = word == (0xe3a07000 | number) && code_at(code, distance + 4, 4) >> 24 == 0xef;
	return is_thumb || is_arm ? 4 : 0;
}

static bool makes_syscall(struct cursor code, uint64_t number)
{
	return syscall_setup_at(code, 0, number) || syscall_setup_at(code, -2, number) == 2 ||
	       syscall_setup_at(code, -4, number) == 4;
}

static bool is_signal_return(struct cursor code, struct signal_layout *out)
{
	bool has_siginfo = makes_syscall(code, SYSCALL_RT_SIGRETURN);
	*out = (struct signal_layout){ .offset = REGISTERS_IN_SIGFRAME + (has_siginfo ? SIGINFO_SIZE : 0) };
	return has_siginfo || makes_syscall(code, SYSCALL_SIGRETURN);
}

/* In both glibc's clone and musl's. */
static bool ends_thread(struct cursor code)
{
	return syscall_setup_at(code, 0, SYSCALL_EXIT);
}

/* [sigpage] has its trampolines at a random offset. The frame in use is the one that ends at the sp saved in
 * it. */
static enum kernel_code kernel_code_at(const char *name, uint64_t pc, uint64_t sp,
                                       const struct stack_copy *stack, struct signal_layout *out)
{
	if (pc >= FRAMELESS_HELPERS && pc < HELPERS_END)
		return KERNEL_CODE_FRAMELESS;
	for (uint32_t siginfo = 0; siginfo <= SIGINFO_SIZE && !strcmp(name, "[sigpage]");
	     siginfo += SIGINFO_SIZE) {
		*out = (struct signal_layout){ .offset = siginfo + REGISTERS_IN_SIGFRAME };
		struct frame_value saved = stack_word_at(stack, sp + out->offset + (uint64_t)4 * ARM_SP, 4);
		if (saved.status == STACK_READ_OK &&
		    saved.value - (sp + siginfo + UCONTEXT_SIZE) < MAX_SIGFRAME_TAIL)
			return KERNEL_CODE_SIGNAL_RETURN;
	}
	return KERNEL_CODE_UNKNOWN;
}

const struct frame_rules frame_rules_arm32 = {
	.link_register = ARM_LR,
	.go_link_slot_size = 4,
	.record = { .frame_pointer = 11 },
	/* mov r7, #120 or #435 in Thumb; #120 in ARM */
	.clone = { { { 0xdf00, 2 }, { 0xef000000, 4 } },
	           { { 0x0778f04f, 4 }, { 0x17b3f240, 4 }, { 0xe3a07078, 4 } } },
	.follows_call = follows_call,
	.is_frameless = is_frameless,
	.is_signal_return = is_signal_return,
	.ends_thread = ends_thread,
	.instructions = instructions_arm32,
	.infer_mode = arm_infer_mode,
	.index = &arm_exidx,
	.kernel_code_at = kernel_code_at,
};
