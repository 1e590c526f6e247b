#include "arch/x86_32/register_list.h"

static const struct arch_register registers[] = { X86_32_REGISTERS(ARCH_REGISTER_ROW) };

const struct register_table registers_x86_32 = {
	.arch_name = "x86_32",
	.word_size = 4,
	.pc = 8,
	.sp = 7,
	.unwind_mask = BIT(9) - 1,
	.registers = registers,
	.count = ARRAY_LEN(registers),
	.saved = { .count = 17,
	           .status = 14,
	           .call_number = 11,
	           .call_result = 6,
	           .interrupted_sp_distance = 10 },
};
