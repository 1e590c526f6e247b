/* What the host knows of an architecture. It links them all, and picks by the recording. */
#pragma once

#include "arch/registers.h"

struct arch {
	const char *name;
	const char *const *machines; /* fnmatch patterns for `uname -m`; ends with NULL. */
	const char
		*late_switch_machines; /* A pattern for those that common/late_switch.h is about; or NULL. */
	const char *library_folder;    /* Debian's, under /lib; or NULL. */
	const char *unnamed_code; /* What /proc calls a page of the kernel's code that a core does not name;
	                             or NULL. */
	uint16_t elf_machine;
	uint8_t word_size;
	uint8_t mode_bits; /* Of a code pointer: they choose an instruction set, and are no part of the
	                      address. */
	bool aligns_register_pairs;    /* A 64-bit argument of a system call starts in an even register. */
	const char *syscalls_by_block; /* Those that take only a pointer to their arguments; or NULL. */
	uint64_t widest_auth_mask;     /* The bits of a user return address that a signature may take. */
	const char *compat_name;       /* What its kernel's 32-bit programs are, or NULL. */
	const char *compat_machine; /* What `uname -m` may tell those, if no 32-bit kernel of mainline does;
	                               or NULL. */
	const struct register_table *registers;
	bool upper_case_registers; /* As perf prints their names. */
	const struct frame_rules *frame_rules;
	const struct plt_rules *plt_rules;
	const struct probe_rules *probe_rules;
	const struct calling_convention *calling;
	const struct libunwind_adapter *libunwind;
	const uint8_t *agent_start, *agent_end;
};

extern const struct arch *const arch_list[]; /* Ends with NULL. */

/* Each returns NULL for an architecture that this build lacks. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_machine(const char *uname_machine);
/* `uname -m` may hide a 64-bit kernel. `real_machine` is what the kernel says when asked for its own, or "".
 */
const struct arch *arch_of_kernel(const char *uname_machine, const char *real_machine);
const struct arch *arch_by_elf_machine(unsigned elf_machine);
const struct arch *arch_of_process(const struct arch *kernel, unsigned word_size);
