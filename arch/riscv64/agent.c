#include "arch/agent.h"

#include <linux/version.h>

#include "arch/riscv64/register_list.h"

const struct register_table *const agent_registers = &registers_riscv64;
const struct kernel_traits agent_kernel = { .first_with_uprobes = KERNEL_VERSION(5, 12, 0) };

uint64_t agent_auth_mask(void)
{
	return 0;
}

const struct thread_traits agent_threads = { 0 };
