/* Gives each name in a condition its value: a variable's, or else an enumerator's. */
#include "host/condition/condition_tree.h"

#include <string.h>

static bool is_text(const struct probe_value *value)
{
	return value->kind == VALUE_STRING || (value->kind == VALUE_BUFFER && value->is_text);
}

static const char *why_not_a_number(const value_list *found)
{
	if (found->count != 1 || value_outcome(found->items)->kind == VALUE_RECORD)
		return "is not one value: a condition compares single numbers";
	const struct probe_value *value = value_outcome(found->items);
	if (is_text(value))
		return "is a string: compare it with one in double quotes, as in name == \"eth0\"";
	if (value->element_count || value->kind == VALUE_LIST)
		return "is an array: a condition can only test its elements";
	if (value->kind == VALUE_FLOAT)
		return "is a floating-point number, which a condition cannot compare";
	return NULL;
}

static const char *why_not_a_text(const value_list *found)
{
	if (found->count == 1 &&
	    (is_text(value_outcome(found->items)) || value_outcome(found->items)->marker))
		return NULL;
	return "is not a string, so it cannot be compared with one";
}

/* A probe prints a pointer to char as a string, but `name != NULL` means the pointer. */
static bool resolve_variable(struct probed_file *file, const struct probe_site *site,
                             struct spec_argument name, value_list *found, struct error *err)
{
	if (!values_resolve(file, site, &name, found, err))
		return false;
	if (name.type.length || found->count != 1 || value_outcome(found->items)->kind != VALUE_STRING ||
	    value_outcome(found->items)->string_limit)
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
		const struct probe_value *other = value_outcome(&values[mask_pop(&others)]);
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
		const struct text_pattern *pattern = condition_pattern(condition, i);
		if (pattern) {
			if (!values_resolve_text(file, site, &condition->names[i], pattern->length, &found,
			                         err))
				return false;
		} else if (!resolve_variable(file, site, condition->names[i], &found, &errors[i])) {
			unresolved |= BIT(i);
			vec_push(variables, (struct probe_value){ .kind = VALUE_UNAVAILABLE });
			continue;
		}
		const char *reason = pattern ? why_not_a_text(&found) : why_not_a_number(&found);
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
