/* Atomic operations for code that runs on any CPU from ARMv5 up. The compiler calls them. */
#pragma once

#include <sys/auxv.h>

/* The digit in "v7l". */
static inline char arm_cpu_version(void)
{
	return ((const char *)getauxval(AT_PLATFORM))[1]; // NOLINT(performance-no-int-to-ptr)
}
