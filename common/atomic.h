/* Words that threads or processes share. All rest on the two operations that every CPU of ours can do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each of these is also a full barrier. */

static inline void atomic_barrier(void)
{
	__sync_synchronize();
}

__attribute__((noinline, unused)) static bool atomic_replace(volatile uint32_t *shared, uint32_t old,
                                                             uint32_t replacement)
{
	return __sync_val_compare_and_swap(shared, old, replacement) == old;
}

static inline void atomic_add(volatile uint32_t *shared, int32_t amount)
{
	uint32_t old;
	do
		old = *shared;
	while (!atomic_replace(shared, old, old + (uint32_t)amount));
}
