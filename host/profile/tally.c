#include "host/profile/tally.h"

#include <string.h>

struct module_cuts {
	const struct module *module;
	uint64_t count;
};

void tally_add(struct stack_tally *tally, struct stack_ending ending, uint32_t stack_size)
{
	tally->samples++;
	tally->ends[ending.end]++;
	tally->lacking_generated_names += ending.lacks_generated_names;
	if (ending.end < FIRST_CUT)
		return;
	if (ending.end == CUT_STACK_SIZE)
		tally->cut_stack_size = MAX_OF(tally->cut_stack_size, stack_size);
	const struct module *module = ending.module;
	struct module_cuts *cuts =
		map_get_or_new(&tally->cuts_by_module, ending.end, key_of(module), sizeof(*cuts));
	cuts->module = module;
	cuts->count++;
}

void tally_add_for(struct stack_tally *tally, const char *program, struct stack_ending ending,
                   uint32_t stack_size)
{
	struct program_tally *own = map_get_or_new(&tally->programs, key_of(program), 0, sizeof(*own));
	own->name = program;
	tally_add(&own->tally, ending, stack_size);
	tally_add(tally, ending, stack_size);
}

void tally_free(struct stack_tally *tally)
{
	map_for_each(entry, &tally->programs)
		map_free_with_values(&((struct program_tally *)entry->value)->tally.cuts_by_module);
	map_free_with_values(&tally->programs);
	map_free_with_values(&tally->cuts_by_module);
}

static int compare_programs(const void *left, const void *right)
{
	const struct program_tally *a = *(const struct program_tally *const *)left;
	const struct program_tally *b = *(const struct program_tally *const *)right;
	if (tally_cut(&a->tally) != tally_cut(&b->tally))
		return tally_cut(&a->tally) > tally_cut(&b->tally) ? -1 : 1;
	return strcmp(a->name, b->name);
}

program_list tally_cut_programs(const struct stack_tally *tally)
{
	program_list programs = { 0 };
	map_for_each(entry, &tally->programs) {
		const struct program_tally *program = entry->value;
		if (tally_cut(&program->tally))
			vec_push(&programs, program);
	}
	vec_sort(&programs, compare_programs);
	return programs;
}

/* Ties go by path, so that the answer does not depend on addresses in this process. */
static bool outweighs(const struct module_cuts *a, const struct module_cuts *b)
{
	if (a->count != b->count)
		return a->count > b->count;
	return a->module && (!b->module || strcmp(a->module->path, b->module->path) < 0);
}

struct blame tally_blame(const struct stack_tally *tally, enum stack_end end)
{
	struct module_cuts most = { 0 };
	map_for_each(entry, &tally->cuts_by_module)
		if (entry->first == end && outweighs(entry->value, &most))
			most = *(const struct module_cuts *)entry->value;
	return (struct blame){ most.module, most.count == tally->ends[end] };
}
