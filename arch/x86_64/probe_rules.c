#include "arch/probe_rules.h"

const struct probe_rules probe_rules_x86_64 = {
	.judge = x86_judge,
	.has_jump = x86_has_jump,
	.jumps_to_sum = x86_jumps_to_sum,
	.go_registers = (const uint8_t[]){ 0, 3 }, /* rax and rbx */
	.loader = "/lib64/ld-linux-x86-64.so.2",
	.pointer_relocation = R_X86_64_64,
	.ifunc_relocation = R_X86_64_IRELATIVE,
};
