/* Compiled with this architecture's compiler, never linked. */
#include <asm/perf_regs.h>
#include <asm/ptrace.h>

#include "arch/riscv64/register_list.h"

_Static_assert(sizeof(long) == 8, "a compiler for 32-bit RISC-V");

/* The kernel's pt_regs starts with this. */
typedef struct user_regs_struct kernel_pt_regs;

RISCV64_REGISTERS(ARCH_REGISTER_CHECK)
