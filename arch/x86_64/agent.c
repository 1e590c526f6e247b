#include "arch/agent.h"

#include <linux/version.h>

#include "arch/x86_64/register_list.h"

const struct register_table *const agent_registers = &registers_x86_64;
const uint32_t agent_first_with_uprobes = KERNEL_VERSION(3, 5, 0);

uint64_t agent_auth_mask(void)
{
	return 0;
}

bool agent_returns_meet_seccomp(uint32_t version)
{
	return (version >= KERNEL_VERSION(6, 11, 0) && version < KERNEL_VERSION(6, 12, 14)) ||
	       (version >= KERNEL_VERSION(6, 13, 0) && version < KERNEL_VERSION(6, 13, 3));
}
