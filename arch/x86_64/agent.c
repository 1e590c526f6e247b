#include "arch/agent.h"

#include <linux/version.h>

#include "arch/x86_32/register_list.h"
#include "arch/x86_64/register_list.h"

const struct register_table *const agent_registers = &registers_x86_64;

uint64_t agent_auth_mask(void)
{
	return 0;
}

static bool returns_meet_seccomp(uint32_t version)
{
	return (version >= KERNEL_VERSION(6, 11, 0) && version < KERNEL_VERSION(6, 12, 14)) ||
	       (version >= KERNEL_VERSION(6, 13, 0) && version < KERNEL_VERSION(6, 13, 3));
}

const struct kernel_traits agent_kernel = { .first_with_uprobes = KERNEL_VERSION(3, 5, 0),
	                                    .breakpoint_length = sizeof(long),
	                                    .returns_meet_seccomp = returns_meet_seccomp };

const struct thread_traits agent_threads = { .compat = &registers_x86_32 };
