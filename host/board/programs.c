#include "host/board/programs.h"

#include <string.h>

#define DECLARE(name) extern const uint8_t xrelay_##name##_start[], xrelay_##name##_end[];
#define ENTRY(name) { #name, xrelay_##name##_start, xrelay_##name##_end },

XANALYZE_ARCHES(DECLARE)

static struct cursor agent_file(const struct arch *arch)
{
	return cursor_over(arch->agent_start, (size_t)(arch->agent_end - arch->agent_start));
}

static struct cursor relay_file(const struct arch *arch)
{
	static const struct {
		const char *arch_name;
		const uint8_t *start, *end;
	} relays[] = { XANALYZE_ARCHES(ENTRY) };
	for (size_t i = 0; i < ARRAY_LEN(relays); i++)
		if (!strcmp(relays[i].arch_name, arch->name))
			return cursor_over(relays[i].start, (size_t)(relays[i].end - relays[i].start));
	return cursor_over(NULL, 0);
}

const struct board_program agent_program = { "xagent", "agent", agent_file };
const struct board_program relay_program = { "xrelay", "relay", relay_file };
