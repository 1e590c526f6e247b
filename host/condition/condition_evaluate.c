/* What a condition means. The compiler follows this file. */
#include "host/condition/condition_tree.h"

#include <string.h>

const struct text_pattern *condition_pattern(const struct condition *condition, size_t variable)
{
	bool is_text = variable < condition->name_count && condition->text_names & BIT(variable);
	return is_text ? &condition->patterns[variable] : NULL;
}

bool pattern_bytes_in_c_string(const struct text_pattern *pattern, uint64_t limit, size_t *count)
{
	bool needs_nul = !pattern->is_prefix && (!limit || pattern->length < limit);
	*count = pattern->length + needs_nul;
	return (!limit || pattern->length <= limit) && !memchr(pattern->bytes, 0, pattern->length);
}

bool term_is_signed(const struct term *number, const value_list *variables)
{
	if (number->kind == TERM_CONSTANT)
		return number->is_negative;
	if (number->kind == TERM_NAME)
		return value_outcome(&variables->items[number->name])->kind == VALUE_SIGNED;
	/* "a & b" is negative only if both are. */
	return term_is_signed(number->left, variables) && term_is_signed(number->right, variables);
}

bool comparison_holds(enum term_kind kind, int order)
{
	switch (kind) {
	case TERM_EQUAL:
		return order == 0;
	case TERM_NOT_EQUAL:
		return order != 0;
	case TERM_GREATER:
		return order > 0;
	default:
		return order >= 0;
	}
}

static uint64_t bits_of(const struct term *number, const struct value_reading *readings)
{
	if (number->kind == TERM_CONSTANT)
		return number->bits;
	if (number->kind == TERM_NAME)
		return readings[number->name].bits;
	return bits_of(number->left, readings) & bits_of(number->right, readings);
}

static bool compare(const struct term *test, const value_list *variables,
                    const struct value_reading *readings)
{
	for (uint64_t names = test->names; names;) {
		if (!readings[mask_pop(&names)].is_known)
			return false;
	}
	uint64_t left = bits_of(test->left, readings), right = bits_of(test->right, readings);
	bool left_is_negative = left & BIT(63) && term_is_signed(test->left, variables);
	bool right_is_negative = right & BIT(63) && term_is_signed(test->right, variables);
	int order = left_is_negative == right_is_negative ? COMPARE(left, right)
	                                                  : right_is_negative - left_is_negative;
	return comparison_holds(test->kind, order);
}

static bool holds(const struct term *test, const value_list *variables, const struct value_reading *readings)
{
	switch (test->kind) {
	case TERM_NOT:
		return !holds(test->left, variables, readings);
	case TERM_AND:
		return holds(test->left, variables, readings) && holds(test->right, variables, readings);
	case TERM_OR:
		return holds(test->left, variables, readings) || holds(test->right, variables, readings);
	default:
		return compare(test, variables, readings);
	}
}

bool condition_holds(const struct condition *condition, const value_list *variables,
                     const struct value_reading *readings)
{
	/* In a damaged recording, the text and the variables may disagree. */
	return variables->count == condition->name_count && holds(condition->root, variables, readings);
}
