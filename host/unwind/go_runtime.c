#include "host/unwind/go_runtime.h"

#include <string.h>

static bool is_named(const struct symbol *symbol, const char *name)
{
	size_t length = strlen(name);
	return !strncmp(symbol->name, name, length) &&
	       (!symbol->name[length] || !strcmp(symbol->name + length, ".abi0"));
}

void note_faked_go_call(const struct arch *arch, struct code_site *site)
{
	if (!site->module->is_go)
		return;
	const struct symbol *symbol = symbol_table_find(module_symbols(site->module), site->place.address);
	if (!symbol)
		return;
	site->is_go_preemption = is_named(symbol, "runtime.asyncPreempt");
	if (arch->frame_rules->link_register == NO_DWARF_NUMBER)
		return;
	/*
	 * The preemption's last instructions pop the slot themselves. A panic has no slot if it came from a
	 * call through a nil pointer.
	 */
	site->has_unknown_caller =
		(site->is_go_preemption && !site->is_return_address) || is_named(symbol, "runtime.sigpanic");
}
