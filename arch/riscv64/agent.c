#include "arch/agent.h"

#include "arch/riscv64/register_list.h"

const struct register_table *const agent_registers = &registers_riscv64;

uint64_t agent_auth_mask(void)
{
	return 0;
}
