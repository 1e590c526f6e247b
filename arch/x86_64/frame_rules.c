#include "arch/frame_rules.h"

#define RET 0xc3
#define SYSCALL 0x050f

static bool is_frameless(struct cursor code)
{
	return code_at(code, 0, 1) == RET;
}

/* mov $15, %rax; syscall, standing at either. */
static bool is_signal_return(struct cursor code, struct signal_layout *out)
{
	static const uint8_t sigcontext[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 };
	*out = (struct signal_layout){ 40, sigcontext }; /* The ucontext up to uc_mcontext. */
	for (int first = -7; first <= 0; first += 7)
		if (code_at(code, first, 7) == 0x0fc0c748 && code_at(code, first + 7, 2) == SYSCALL)
			return true;
	return false;
}

/* mov %eax, %edi; xor %eax, %eax; mov $60, %al; syscall */
static bool ends_thread(struct cursor code)
{
	return code_at(code, 0, 6) == 0x3cb0c031c789 && code_at(code, 6, 2) == SYSCALL;
}

const struct frame_rules frame_rules_x86_64 = {
	.link_register = NO_DWARF_NUMBER,
	.record = { .frame_pointer = 6, .is_at_top = true },
	/* mov $56 or $435, %eax; or as in musl, to %al */
	.clone = { { { SYSCALL, 2 } }, { { 0x38b8, 5 }, { 0x01b3b8, 5 }, { 0x38b0, 2 } } },
	.follows_call = x86_follows_call,
	.is_frameless = is_frameless,
	.is_signal_return = is_signal_return,
	.ends_thread = ends_thread,
	.instructions = &instructions_x86_64,
};
