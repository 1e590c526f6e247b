#include "host/process/own_agent.h"

#include "arch/arch.h"

#define DECLARE(name) extern const uint8_t xtables_##name##_start[], xtables_##name##_end[];
#define ENTRY(name) { #name, xtables_##name##_start, xtables_##name##_end },

XANALYZE_ARCHES(DECLARE)

static const struct carried_tables {
	const char *arch_name;
	const uint8_t *start, *end;
} carried[] = { XANALYZE_ARCHES(ENTRY) };

bool own_agent_open(const struct identity *identity, struct image **binary, struct image **tables)
{
	for (const struct carried_tables *each = carried; each < carried + ARRAY_LEN(carried); each++) {
		const struct arch *arch = arch_by_name(each->arch_name);
		size_t size = (size_t)(arch->agent_end - arch->agent_start);
		struct identity own;
		struct error err;
		if (!identity_of_memory(arch->agent_start, size, &own) || !identity_equal(&own, identity))
			continue;
		if (image_open_memory(arch->agent_start, size, binary, &err) &&
		    image_open_memory(each->start, (size_t)(each->end - each->start), tables, &err))
			return true;
		image_close(pointer_take(binary));
	}
	return false;
}
