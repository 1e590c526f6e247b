/* Gives each name in a condition its value: a variable's, or else an enumerator's. */
#include "host/condition/condition_tree.h"

#include <string.h>

#define AUTO_VALUES __attribute__((cleanup(value_list_free)))

static const char *why_not_a_number(const value_list *found)
{
	if (found->count != 1)
		return "is not one value: a condition compares single numbers";
	if (found->items[0].kind == VALUE_STRING)
		return "is a string: a condition can only test its characters, as in name[0] == 'a'";
	if (found->items[0].element_count)
		return "is an array: a condition can only test its elements";
	if (found->items[0].kind == VALUE_FLOAT)
		return "is a floating-point number, which a condition cannot compare";
	return NULL;
}

/* A probe prints a pointer to char as a string, but `name != NULL` means the pointer. */
static bool resolve_variable(struct probed_file *file, const struct probe_site *site,
                             struct spec_argument name, value_list *found, struct error *err)
{
	if (!values_resolve(file, site, &name, found, err))
		return false;
	if (name.type.length || found->count != 1 || found->items[0].kind != VALUE_STRING ||
	    found->items[0].string_limit)
		return true;
	value_list_free(found);
	name.type = (struct spec_span){ file->arch->word_size == 8 ? "x64" : "x32", 0, strlen("x64") };
	return values_resolve(file, site, &name, found, err);
}

/* The names that share a comparison with this one. */
static uint32_t neighbours(const struct condition *condition, size_t name)
{
	uint32_t names = 0;
	for (size_t i = 0; i < condition->term_count; i++) {
		const struct term *term = &condition->terms[i];
		if (term_is_comparison(term) && term->names & BIT(name))
			names |= term->names;
	}
	return names;
}

/* Makes the name a constant, if the type of one of its neighbours has it as an enumerator. */
static bool resolve_enumerator(const struct condition *condition, size_t name, struct probe_value *values)
{
	const struct spec_argument *argument = &condition->names[name];
	if (argument->type.length)
		return false;
	struct spec_span span = argument->expression;
	AUTO_FREE char *text = must_strndup(span.spec + span.start, span.length);
	const char *last_colon = strrchr(text, ':'), *unqualified = last_colon ? last_colon + 1 : text;
	for (uint64_t others = neighbours(condition, name); others;) {
		const struct probe_value *other = &values[mask_pop(&others)];
		vec_for_each(enumerator, &other->enumerators) {
			if (strcmp(enumerator->name, unqualified))
				continue;
			values[name] = (struct probe_value){
				.name = pointer_take(&text),
				.kind = other->kind == VALUE_SIGNED ? VALUE_SIGNED : VALUE_UNSIGNED,
				.parts = { { .base = FROM_CONSTANT,
				             .constant = enumerator->value,
				             .size = 8 } },
				.part_count = 1,
			};
			return true;
		}
	}
	return false;
}

bool condition_resolve(const struct condition *condition, struct probed_file *file,
                       const struct probe_site *site, value_list *variables, struct error *err)
{
	struct error errors[MAX_CONDITION_NAMES];
	uint64_t unresolved = 0;
	for (size_t i = 0; i < condition->name_count; i++) {
		struct spec_span span = condition->names[i].expression;
		AUTO_VALUES value_list found = { 0 };
		if (!resolve_variable(file, site, condition->names[i], &found, &errors[i])) {
			unresolved |= BIT(i);
			vec_push(variables, (struct probe_value){ .kind = VALUE_UNAVAILABLE });
			continue;
		}
		const char *reason = why_not_a_number(&found);
		if (reason)
			return spec_error(err, span, false, "%.*s %s", (int)span.length,
			                  span.spec + span.start, reason);
		vec_push(variables, found.items[--found.count]);
	}
	while (unresolved) {
		size_t name = mask_pop(&unresolved);
		if (!resolve_enumerator(condition, name, variables->items)) {
			*err = errors[name];
			return false;
		}
	}
	return true;
}
