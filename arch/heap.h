/* What the heap library needs of the architecture that it was built for. Each heap.c defines these. */
#pragma once

#include <stdint.h>

#pragma GCC visibility push(hidden)

/*
 * Stores the caller's pc, stack pointer and callee-saved registers, as they will be after the return, where
 * ptrace would have them. Returns the stack pointer.
 */
uintptr_t heap_save_registers(void *words);
/* A bit for each word that it stores. */
extern const uint64_t heap_saved_mask;

/* Comes before any use of a thread's own variables. */
void heap_prepare_cpu(void);

#define HEAP_ASSEMBLY_FUNCTION(name, body)                                                                   \
	__asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name           \
	        ", %function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n.popsection")

#pragma GCC visibility pop
