#include "arch/arch.h"

#include <elf.h>

#include "arch/arm32/register_list.h"

extern const uint8_t xagent_arm32_start[], xagent_arm32_end[];
extern const struct frame_rules frame_rules_arm32;
extern const struct plt_rules plt_rules_arm32;
extern const struct probe_rules probe_rules_arm32;
extern const struct calling_convention calling_arm32;
extern const struct libunwind_adapter libunwind_adapter_arm32;

const struct arch arch_arm32 = {
	.name = "arm32",
	.machines = (const char *const[]){ "armv[5-8]*l", NULL },
	.late_switch_machines = "armv5*",
	.library_folder = "arm-linux-gnueabihf",
	.unnamed_code = "[sigpage]",
	.elf_machine = EM_ARM,
	.word_size = 4,
	.aligns_register_pairs = true,
	.mode_bits = 1,
	.registers = &registers_arm32,
	.frame_rules = &frame_rules_arm32,
	.plt_rules = &plt_rules_arm32,
	.probe_rules = &probe_rules_arm32,
	.calling = &calling_arm32,
	.libunwind = &libunwind_adapter_arm32,
	.agent_start = xagent_arm32_start,
	.agent_end = xagent_arm32_end,
};
