#include "arch/arm64/register_list.h"

static const struct arch_register registers[] = { ARM64_REGISTERS(ARCH_REGISTER_ROW) };

const struct register_table registers_arm64 = {
	.arch_name = "arm64",
	.word_size = 8,
	.pc = 32,
	.sp = 31,
	.unwind_mask = BIT(33) - 1,
	.registers = registers,
	.count = ARRAY_LEN(registers),
	.saved = { .count = 34,
	           .status = 33,
	           .call_number = 8,
	           .call_result = 0,
	           .interrupted_sp_distance = 52,
	           .call_instruction = 0xd4000001 },
};
