#include "arch/arch.h"

#include <elf.h>

#include "arch/x86_32/register_list.h"

extern const uint8_t xagent_x86_32_start[], xagent_x86_32_end[];
extern const struct frame_rules frame_rules_x86_32;
extern const struct plt_rules plt_rules_x86_32;
extern const struct probe_rules probe_rules_x86_32;
extern const struct calling_convention calling_x86_32;
extern const struct libunwind_adapter libunwind_adapter_x86_32;

const struct arch arch_x86_32 = {
	.name = "x86_32",
	.machines = (const char *const[]){ "i[3-6]86", NULL },
	.library_folder = "i386-linux-gnu",
	.elf_machine = EM_386,
	.word_size = 4,
	.syscalls_by_block = "mmap select",
	.registers = &registers_x86_32,
	.upper_case_registers = true,
	.frame_rules = &frame_rules_x86_32,
	.plt_rules = &plt_rules_x86_32,
	.probe_rules = &probe_rules_x86_32,
	.calling = &calling_x86_32,
	.libunwind = &libunwind_adapter_x86_32,
	.agent_start = xagent_x86_32_start,
	.agent_end = xagent_x86_32_end,
};
