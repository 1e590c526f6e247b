#include "host/board/programs.h"

#include <assert.h>
#include <string.h>

#define DECLARE(name)                                                                                        \
	extern const uint8_t xrelay_##name##_start[], xrelay_##name##_end[], xassist_##name##_start[],       \
		xassist_##name##_end[], libxheap_##name##_start[], libxheap_##name##_end[];
#define ENTRY(name)                                                                                          \
	{ #name,                                                                                             \
	  xrelay_##name##_start,                                                                             \
	  xrelay_##name##_end,                                                                               \
	  xassist_##name##_start,                                                                            \
	  xassist_##name##_end,                                                                              \
	  libxheap_##name##_start,                                                                           \
	  libxheap_##name##_end },

XANALYZE_ARCHES(DECLARE)

static const struct embedded_programs {
	const char *arch_name;
	const uint8_t *relay_start, *relay_end, *assistant_start, *assistant_end, *heap_start, *heap_end;
} embedded[] = { XANALYZE_ARCHES(ENTRY) };

static const struct embedded_programs *programs_for(const struct arch *arch)
{
	size_t i = 0;
	while (i + 1 < ARRAY_LEN(embedded) && strcmp(embedded[i].arch_name, arch->name) != 0)
		i++;
	assert(!strcmp(embedded[i].arch_name, arch->name));
	return &embedded[i];
}

static struct cursor agent_file(const struct arch *arch)
{
	return cursor_over(arch->agent_start, (size_t)(arch->agent_end - arch->agent_start));
}

static struct cursor relay_file(const struct arch *arch)
{
	const struct embedded_programs *programs = programs_for(arch);
	return cursor_over(programs->relay_start, (size_t)(programs->relay_end - programs->relay_start));
}

static struct cursor assistant_file(const struct arch *arch)
{
	const struct embedded_programs *programs = programs_for(arch);
	return cursor_over(programs->assistant_start,
	                   (size_t)(programs->assistant_end - programs->assistant_start));
}

static struct cursor heap_library_file(const struct arch *arch)
{
	const struct embedded_programs *programs = programs_for(arch);
	return cursor_over(programs->heap_start, (size_t)(programs->heap_end - programs->heap_start));
}

const struct board_program heap_library = { "libxheap.so", "heap library", heap_library_file };
const struct board_program agent_program = { "xagent", "agent", agent_file };
const struct board_program relay_program = { "xrelay", "relay", relay_file };
const struct board_program assistant_program = { "xassist", "assistant", assistant_file };
