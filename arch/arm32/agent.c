#include "arch/agent.h"

#include <linux/version.h>

#include "arch/arm32/atomics.h"
#include "arch/arm32/register_list.h"

const struct register_table *const agent_registers = &registers_arm32;

uint64_t agent_auth_mask(void)
{
	return 0;
}

/* A CPU with no address space identifiers must flush its caches, which is not done with interrupts off. */
static bool switches_memory_late(void)
{
	return arm_cpu_version() < '6';
}

const struct kernel_traits agent_kernel = { .first_with_uprobes = KERNEL_VERSION(3, 15, 0),
	                                    .switches_memory_late = switches_memory_late };

const struct thread_traits agent_threads = { .first_with_call_numbers = KERNEL_VERSION(5, 15, 0) };
