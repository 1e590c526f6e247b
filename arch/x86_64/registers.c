#include "arch/x86_64/register_list.h"

static const struct arch_register registers[] = { X86_64_REGISTERS(ARCH_REGISTER_ROW) };

const struct register_table registers_x86_64 = {
	.arch_name = "x86_64",
	.word_size = 8,
	.pc = 8,
	.sp = 7,
	.unwind_mask = (BIT(9) - 1) | (BIT(24) - BIT(16)),
	.registers = registers,
	.count = ARRAY_LEN(registers),
	.saved = { .count = 27,
	           .status = 18,
	           .call_number = 15,
	           .call_result = 10,
	           .interrupted_sp_distance = 18 },
};
