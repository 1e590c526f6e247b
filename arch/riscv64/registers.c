#include "arch/riscv64/register_list.h"

#define GLOBAL_AND_THREAD_POINTERS (BIT(3) | BIT(4))

static const struct arch_register registers[] = { RISCV64_REGISTERS(ARCH_REGISTER_ROW) };

const struct register_table registers_riscv64 = {
	.arch_name = "riscv64",
	.word_size = 8,
	.pc = 0,
	.sp = 2,
	.unwind_mask = (BIT(32) - 1) & ~GLOBAL_AND_THREAD_POINTERS,
	.registers = registers,
	.count = ARRAY_LEN(registers),
	.saved = { .count = 32,
	           .call_number = 17,
	           .call_result = 10,
	           .interrupted_sp_distance = 22,
	           .call_instruction = 0x00000073 },
};
