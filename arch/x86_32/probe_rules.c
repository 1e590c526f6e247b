#include "arch/probe_rules.h"

const struct probe_rules probe_rules_x86_32 = {
	.judge = x86_judge,
	.has_jump = x86_has_jump,
	.jumps_to_sum = x86_jumps_to_sum,
	.loader = "/lib/ld-linux.so.2",
	.pointer_relocation = R_386_32,
	.ifunc_relocation = R_386_IRELATIVE,
};
