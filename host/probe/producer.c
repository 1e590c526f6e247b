#include "host/probe/producer.h"

#include <dwarf.h>
#include <string.h>

#define FIRST_GCC_WITH_FRONTIERS 8

static bool has_flag(const char *text, const char *flag)
{
	for (const char *at = text; (at = strstr(at, flag)); at++)
		if (at[strlen(flag)] == ' ' || !at[strlen(flag)])
			return true;
	return false;
}

/* gcc's is like "GNU C17 12.2.0 -g -O2". */
struct producer producer_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_producer, &attribute)) ?: "";
	struct producer producer = { .is_clang = strstr(text, "clang") };
	producer.is_gcc = !producer.is_clang && !strncmp(text, "GNU ", 4);
	if (!producer.is_gcc)
		return producer;
	char level = '0';
	for (const char *flag = text; (flag = strstr(flag, " -O")); flag++)
		level = flag[3];
	if (level == '0')
		return producer;
	unsigned long version = strtoul(strchr(text + 4, ' ') ?: "", NULL, 10);
	producer.marks_statements =
		version >= FIRST_GCC_WITH_FRONTIERS && !has_flag(text, "-gno-statement-frontiers");
	producer.tracks_variables = !has_flag(text, "-fno-var-tracking");
	return producer;
}
