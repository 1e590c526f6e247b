/*
 * Some kernels let interrupts in after they have switched threads, and before they have switched memory. A
 * sample that is taken then has the new thread's registers, and a stack from the process that ran before it.
 */
#pragma once

#include "common/sample.h"

/* A zeroed one drops nothing. */
struct late_switch {
	bool happens;
	uint64_t start, end; /* Of the kernel's function in which it does; 0 if that is not known. */
	uint64_t entry_start, entry_end; /* Of the code by which programs enter the kernel; or 0. */
};

bool late_switch_is_in(const char *kernel_function);
/* Drops the stack if it may be another process's. Where the function is not known, any in the kernel may be.
 */
void late_switch_drop_stack(const struct late_switch *late, enum event_kind kind, struct sample *sample);
