/* The arguments of the system calls, which no header describes. */
#pragma once

#include "arch/arch.h"

/*
 * A letter for each argument: i an int, l a long, u an unsigned long, x an address or flags, o a mode, d a
 * folder's descriptor, p a path, and L 64 bits on every CPU. A call that is not listed has six of x.
 */
const char *syscall_signature(const struct arch *arch, const char *name);
/* The first register of the argument that would come at `next`; and how many registers it takes. */
size_t syscall_argument_place(const struct arch *arch, char letter, size_t next, size_t *count);
size_t syscall_register_count(const struct arch *arch, const char *name);
bool syscall_returns_address(const char *name);
