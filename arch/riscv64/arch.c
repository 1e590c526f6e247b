#include "arch/arch.h"

#include <elf.h>

#include "arch/riscv64/register_list.h"

extern const uint8_t xagent_riscv64_start[], xagent_riscv64_end[];
extern const struct frame_rules frame_rules_riscv64;
extern const struct plt_rules plt_rules_riscv64;
extern const struct probe_rules probe_rules_riscv64;
extern const struct calling_convention calling_riscv64;
extern const struct libunwind_adapter libunwind_adapter_riscv64;

const struct arch arch_riscv64 = {
	.name = "riscv64",
	.machines = (const char *const[]){ "riscv64", NULL },
	.library_folder = "riscv64-linux-gnu",
	.elf_machine = EM_RISCV,
	.word_size = 8,
	.registers = &registers_riscv64,
	.frame_rules = &frame_rules_riscv64,
	.plt_rules = &plt_rules_riscv64,
	.probe_rules = &probe_rules_riscv64,
	.calling = &calling_riscv64,
	.libunwind = &libunwind_adapter_riscv64,
	.agent_start = xagent_riscv64_start,
	.agent_end = xagent_riscv64_end,
};
