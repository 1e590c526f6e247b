#include "arch/agent.h"

#include <linux/version.h>

#include "arch/x86_32/register_list.h"

const struct register_table *const agent_registers = &registers_x86_32;

uint64_t agent_auth_mask(void)
{
	return 0;
}

const struct kernel_traits agent_kernel = { .first_with_uprobes = KERNEL_VERSION(3, 5, 0),
	                                    .breakpoint_length = sizeof(long) };

/* The compiler calls these, and a distribution's libgcc may hold instructions that an i486 lacks. */
uint64_t divide_with_rest(uint64_t dividend, uint64_t divisor, uint64_t *rest) __asm__("__wrap___udivmoddi4");
uint64_t divide(uint64_t dividend, uint64_t divisor) __asm__("__wrap___udivdi3");
int trailing_zeros(uint64_t bits) __asm__("__wrap___ctzdi2");

__attribute__((used)) uint64_t divide_with_rest(uint64_t dividend, uint64_t divisor, uint64_t *rest)
{
	uint32_t high = (uint32_t)(dividend >> 32), low = (uint32_t)dividend, narrow = (uint32_t)divisor;
	if (narrow == divisor) {
		uint32_t carried = high % narrow;
		__asm__("divl %2" : "+a"(low), "+d"(carried) : "rm"(narrow) : "cc");
		*rest = carried;
		return (uint64_t)(high / narrow) << 32 | low;
	}
	uint32_t quotient = 0;
	for (int bit = 31; bit >= 0; bit--) {
		if (dividend >> bit >= divisor) {
			dividend -= divisor << bit;
			quotient |= 1U << bit;
		}
	}
	*rest = dividend;
	return quotient;
}

__attribute__((used)) uint64_t divide(uint64_t dividend, uint64_t divisor)
{
	uint64_t rest;
	return divide_with_rest(dividend, divisor, &rest);
}

__attribute__((used)) int trailing_zeros(uint64_t bits)
{
	if ((uint32_t)bits)
		return __builtin_ctz((uint32_t)bits);
	return 32 + __builtin_ctz((uint32_t)(bits >> 32));
}

const struct thread_traits agent_threads = { 0 };
