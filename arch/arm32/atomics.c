#include "arch/arm32/atomics.h"

#include <stdint.h>

#if __ARM_ARCH < 6
/*
 * Our link sends the compiler's calls here. libgcc's functions jump to a page of helpers that the kernel of a
 * later CPU need not have.
 */
void memory_barrier(void) __asm__("__wrap___sync_synchronize");
uint32_t compare_and_swap(volatile uint32_t *word, uint32_t old,
                          uint32_t new) __asm__("__wrap___sync_val_compare_and_swap_4");

#define KERNEL_COMPARE_AND_SWAP ((int (*)(uint32_t, uint32_t, volatile uint32_t *))0xffff0fc0)

static char version;

__attribute__((used, target("arm"))) void memory_barrier(void)
{
	if (!version)
		version = arm_cpu_version();
	if (version == '6')
		__asm__ volatile("mcr p15, 0, %0, c7, c10, 5" : : "r"(0) : "memory");
	else if (version > '6')
		__asm__ volatile(".inst 0xf57ff05b" : : : "memory"); /* dmb ish */
}

/* Returns 0 if it stored. */
__attribute__((naked, target("arm"))) static int
store_if_equal(__attribute__((unused)) uint32_t old, __attribute__((unused)) uint32_t new,
               __attribute__((unused)) volatile uint32_t *word)
{
	__asm__("1: .inst 0xe1923f9f\n" /* ldrex r3, [r2] */
	        "subs r3, r3, r0\n"
	        "bne 2f\n"
	        ".inst 0xe1823f91\n" /* strex r3, r1, [r2] */
	        "cmp r3, #0\n"
	        "bne 1b\n"
	        "2: mov r0, r3\n"
	        "bx lr");
}

__attribute__((used)) uint32_t compare_and_swap(volatile uint32_t *word, uint32_t old, uint32_t new)
{
	memory_barrier();
	/* The kernel's helper may fail though the word was equal. */
	uint32_t found;
	while ((found = *word) == old &&
	       (version < '6' ? KERNEL_COMPARE_AND_SWAP : store_if_equal)(old, new, word))
		continue;
	memory_barrier();
	return found;
}
#endif
