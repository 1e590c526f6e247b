#include "arch/agent.h"

#include <linux/version.h>

#include "arch/riscv64/register_list.h"

const struct register_table *const agent_registers = &registers_riscv64;
const uint32_t agent_first_with_uprobes = KERNEL_VERSION(5, 12, 0);

uint64_t agent_auth_mask(void)
{
	return 0;
}

bool agent_returns_meet_seccomp(uint32_t version)
{
	(void)version;
	return false;
}
