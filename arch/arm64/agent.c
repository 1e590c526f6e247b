#include "arch/agent.h"

#include <linux/elf.h>
#include <linux/version.h>

#include "arch/arm32/register_list.h"
#include "arch/arm64/register_list.h"

const struct register_table *const agent_registers = &registers_arm64;

uint64_t agent_auth_mask(void)
{
	/* Bit 55 is clear in a user address. */
	const uint64_t all_set = UINT64_C(0xff7fffffffffffff);
	uint64_t stripped;
	/* hint 7 is xpaclri, which does nothing on a CPU without pointer authentication. */
	__asm__("mov x30, %1\n\thint #7\n\tmov %0, x30" : "=r"(stripped) : "r"(all_set) : "x30");
	return all_set ^ stripped;
}

const struct kernel_traits agent_kernel = { .first_with_uprobes = KERNEL_VERSION(4, 10, 0) };

const struct thread_traits agent_threads = { .compat = &registers_arm32,
	                                     .call_number_set = NT_ARM_SYSTEM_CALL };
