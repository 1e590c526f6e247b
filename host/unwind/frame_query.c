#include "host/unwind/frame_query.h"

struct frame_query frame_query_at(const struct arch *arch, const struct code_site *site, uint8_t mode)
{
	assert(!(mode & ~arch->mode_bits));
	struct frame_query query = {
		.code = { .arch = arch,
		          .image = site->module->binary,
		          .place = site->place,
		          .notes = site->notes },
		.sp = stack_pointer_number(arch),
		.link = arch->frame_rules->link_register,
		.address = site->place.address + site->is_return_address + mode,
		.is_return_address = site->is_return_address,
	};
	query.set = code_set(&query.code, query.address);
	return query;
}

unsigned longest_budget(const struct frame_query *query)
{
	return MAX_OF((unsigned)GUESS_BUDGET, query->set->prologue_reach);
}

int32_t pushed_by_call(const struct frame_query *query)
{
	return query->link == NO_DWARF_NUMBER ? query->code.arch->word_size : 0;
}

struct instruction call_before(const struct frame_query *query)
{
	assert(query->is_return_address);
	const struct instruction_set *set = query->set;
	for (uint8_t length = set->direct_call_length; length <= set->max_length; length += set->alignment) {
		struct instruction call = code_decode(&query->code, query->address - length);
		if (call.length == length && (call.flow == FLOW_CALL || call.is_light_call))
			return call;
	}
	return (struct instruction){ .flow = FLOW_INDIRECT_CALL };
}

struct recipe recipe_of(struct tracked value, unsigned target)
{
	return (struct recipe){ .target = (uint8_t)target,
		                .base = value.addend ? BASE_UNKNOWN : value.base,
		                .is_saved = value.is_saved,
		                .offset = value.offset };
}

bool calls_fit_frame(const struct frame_query *query, const struct path *path, int32_t cfa)
{
	if (!path->has_called)
		return true;
	return path->highest_call < cfa - pushed_by_call(query) &&
	       path->call_remainders == 1U << (uint32_t)cfa % query->set->call_alignment;
}
