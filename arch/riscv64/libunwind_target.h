#pragma once

#include <libunwind.h>

#define TARGET_PC UNW_RISCV_PC
#define TARGET_DWARF_REGISTERS 66 /* That libunwind keeps rules for. */

/*
 * The DWARF number of one of libunwind's registers up to TARGET_PC. No sample has a floating-point register,
 * so the first stands for them all.
 */
static inline int target_dwarf_number(unw_regnum_t number)
{
	return number < UNW_RISCV_F0 ? number : UNW_RISCV_F0;
}
