#include "arch/arch.h"

#include <fnmatch.h>
#include <string.h>

#define DECLARE(name) extern const struct arch arch_##name;
#define ENTRY(name) &arch_##name,

XANALYZE_ARCHES(DECLARE)

const struct arch *const arch_list[] = { XANALYZE_ARCHES(ENTRY) NULL };

const struct arch *arch_by_name(const char *name)
{
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		if (!strcmp((*arch)->name, name))
			return *arch;
	return NULL;
}

const struct arch *arch_by_machine(const char *uname_machine)
{
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		for (const char *const *pattern = (*arch)->machines; *pattern; pattern++)
			if (!fnmatch(*pattern, uname_machine, 0))
				return *arch;
	return NULL;
}

const struct arch *arch_of_kernel(const char *uname_machine, const char *real_machine)
{
	const struct arch *shown = arch_by_machine(uname_machine), *real = arch_by_machine(real_machine);
	if (real)
		return shown && real->compat_name && !strcmp(real->compat_name, shown->name) ? real : shown;
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		if ((*arch)->compat_machine && !strcmp((*arch)->compat_machine, uname_machine))
			return *arch;
	return shown;
}

const struct arch *arch_by_elf_machine(unsigned elf_machine)
{
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		if ((*arch)->elf_machine == elf_machine)
			return *arch;
	return NULL;
}

const struct arch *arch_of_process(const struct arch *kernel, unsigned word_size)
{
	if (word_size == kernel->word_size)
		return kernel;
	return word_size == 4 && kernel->compat_name ? arch_by_name(kernel->compat_name) : NULL;
}
