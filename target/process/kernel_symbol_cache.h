/*
 * Reading /proc/kallsyms is most of what a recording takes to start. So a board with memory to spare keeps
 * the packed table beside the agent, for as long as the kernel has the same code.
 */
#pragma once

#include "common/kernel_symbols.h"

/* `symbols` starts zeroed, and stays empty if the kernel hides them. */
void kernel_symbols_load_cached(struct kernel_symbols *symbols);
