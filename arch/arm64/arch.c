#include "arch/arch.h"

#include <elf.h>

#include "arch/arm64/register_list.h"

extern const uint8_t xagent_arm64_start[], xagent_arm64_end[];
extern const struct frame_rules frame_rules_arm64;
extern const struct plt_rules plt_rules_arm64;
extern const struct probe_rules probe_rules_arm64;
extern const struct calling_convention calling_arm64;
extern const struct libunwind_adapter libunwind_adapter_arm64;

const struct arch arch_arm64 = {
	.name = "arm64",
	.machines = (const char *const[]){ "aarch64", "arm64", NULL },
	.library_folder = "aarch64-linux-gnu",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.widest_auth_mask = UINT64_C(0xff7ffff000000000), /* Addresses have 36 bits or more. */
	.compat_name = "arm32",
	.compat_machine = "armv8l",
	.registers = &registers_arm64,
	.frame_rules = &frame_rules_arm64,
	.plt_rules = &plt_rules_arm64,
	.probe_rules = &probe_rules_arm64,
	.calling = &calling_arm64,
	.libunwind = &libunwind_adapter_arm64,
	.agent_start = xagent_arm64_start,
	.agent_end = xagent_arm64_end,
};
