#include "arch/agent.h"

#include <linux/version.h>
#include <sys/auxv.h>

#include "arch/arm32/register_list.h"

const struct register_table *const agent_registers = &registers_arm32;

uint64_t agent_auth_mask(void)
{
	return 0;
}

/* The digit in "v7l". */
static char cpu_version(void)
{
	return ((const char *)getauxval(AT_PLATFORM))[1];
}

/* A CPU with no address space identifiers must flush its caches, which is not done with interrupts off. */
static bool switches_memory_late(void)
{
	return cpu_version() < '6';
}

const struct kernel_traits agent_kernel = { .first_with_uprobes = KERNEL_VERSION(3, 15, 0),
	                                    .switches_memory_late = switches_memory_late };

#if __ARM_ARCH < 6
/*
 * Code for ARMv5 calls a function for a memory barrier, and our link sends it here. libgcc's jumps to a page
 * of helpers that the kernel of a later CPU need not have.
 */
void memory_barrier(void) __asm__("__wrap___sync_synchronize");

__attribute__((used, target("arm"))) void memory_barrier(void)
{
	static char version;
	if (!version)
		version = cpu_version();
	if (version == '6')
		__asm__ volatile("mcr p15, 0, %0, c7, c10, 5" : : "r"(0) : "memory");
	else if (version > '6')
		__asm__ volatile(".inst 0xf57ff05b" : : : "memory"); /* dmb ish */
}
#endif

const struct thread_traits agent_threads = { .first_with_call_numbers = KERNEL_VERSION(5, 15, 0) };
