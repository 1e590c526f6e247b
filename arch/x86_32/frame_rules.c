#include "arch/frame_rules.h"

#define RET 0xc3
#define POP_EAX 0x58
#define SIGRETURN 119
#define RT_SIGRETURN 173

static bool is_frameless(struct cursor code)
{
	/* mov (%esp), REG; ret: the C runtime's __x86.get_pc_thunk has no CFI. */
	bool is_pc_thunk = (code_at(code, 0, 4) & 0xffffc7ff) == 0xc324048b;
	return is_pc_thunk || code_at(code, 0, 1) == RET;
}

/* mov $NUMBER, %eax; int $0x80, standing at either. */
static bool makes_system_call(struct cursor code, int distance, uint64_t number)
{
	uint64_t both = 0x80cd00000000b8 | number << 8;
	return code_at(code, distance, 7) == both || code_at(code, distance - 5, 7) == both;
}

static bool is_signal_return(struct cursor code, struct signal_layout *out)
{
	static const uint8_t sigcontext[] = { 11, 10, 9, 8, 7, 6, 5, 4, 14 };
	bool pops_first = code_at(code, 0, 1) == POP_EAX && makes_system_call(code, 1, SIGRETURN);
	bool is_rt = makes_system_call(code, 0, RT_SIGRETURN);
	/* rt_sigframe: three arguments, siginfo, and the ucontext up to uc_mcontext. sigframe: one argument.
	 */
	*out = (struct signal_layout){ is_rt ? 12 + 128 + 20 : pops_first ? 4 : 0, sigcontext };
	return is_rt || pops_first || makes_system_call(code, 0, SIGRETURN);
}

/* mov %eax, %ebx; xor %eax, %eax; inc %eax; int $0x80 */
static bool ends_thread(struct cursor code)
{
	return code_at(code, 0, 7) == 0x80cd40c031c389;
}

const struct frame_rules frame_rules_x86_32 = {
	.link_register = NO_DWARF_NUMBER,
	.record = { .frame_pointer = 5, .is_at_top = true },
	/* mov $120 or $435, %eax; or as in musl, to %al */
	.clone = { { { 0x80cd, 2 } }, { { 0x78b8, 5 }, { 0x01b3b8, 5 }, { 0x78b0, 2 } } },
	.follows_call = x86_follows_call,
	.is_frameless = is_frameless,
	.is_signal_return = is_signal_return,
	.ends_thread = ends_thread,
	.instructions = &instructions_x86_32,
};
