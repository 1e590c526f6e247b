#include "arch/arch.h"

#include <elf.h>

#include "arch/x86_64/register_list.h"

extern const uint8_t xagent_x86_64_start[], xagent_x86_64_end[];
extern const struct frame_rules frame_rules_x86_64;
extern const struct plt_rules plt_rules_x86_64;
extern const struct probe_rules probe_rules_x86_64;
extern const struct calling_convention calling_x86_64;
extern const struct libunwind_adapter libunwind_adapter_x86_64;

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.machines = (const char *const[]){ "x86_64", NULL },
	.library_folder = "x86_64-linux-gnu",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.compat_name = "x86_32",
	.registers = &registers_x86_64,
	.upper_case_registers = true,
	.frame_rules = &frame_rules_x86_64,
	.plt_rules = &plt_rules_x86_64,
	.probe_rules = &probe_rules_x86_64,
	.calling = &calling_x86_64,
	.libunwind = &libunwind_adapter_x86_64,
	.agent_start = xagent_x86_64_start,
	.agent_end = xagent_x86_64_end,
};
