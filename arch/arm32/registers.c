#include "arch/arm32/register_list.h"

static const struct arch_register registers[] = { ARM32_REGISTERS(ARCH_REGISTER_ROW) };

const struct register_table registers_arm32 = {
	.arch_name = "arm32",
	.word_size = 4,
	.pc = ARM_PC,
	.sp = ARM_SP,
	.unwind_mask = BIT(ARM_REGISTERS) - 1,
	.registers = registers,
	.count = ARRAY_LEN(registers),
	.saved = { .count = 18,
	           .status = 16,
	           .call_number = ARM_R7,
	           .call_result = 0,
	           .first_argument = 17,
	           .short_code_flag = 0x20,
	           .interrupted_sp_distance = 19,
	           .short_call_instruction = 0xdf00,
	           .call_instruction = 0xef000000 },
};
