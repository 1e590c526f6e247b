/* Makes a probe's strings and containers fit the kernel's limits, so that $params works on any function. */
#include "host/hit/fields.h"
#include "host/variable/sequence.h"

/* Strings share the rest of a record, which has 2,048 bytes on older kernels. */
#define PREFERRED_SIZE 1280
#define SHORTEST_WINDOW 16 /* Bytes. */

static bool halve_buffers(value_list *values, bool saves_fields)
{
	bool has_changed = false;
	vec_for_each(value, values) {
		bool helps = !saves_fields || value->operands.count > BUFFER_WINDOW + 1;
		if (value->kind != VALUE_BUFFER) {
			has_changed |= halve_buffers(&value->operands, saves_fields);
		} else if (helps && value->element_count * value->stride >= UINT64_C(2) * SHORTEST_WINDOW) {
			buffer_value_shorten(value, value->element_count / 2);
			has_changed = true;
		}
	}
	return has_changed;
}

static bool shorten_lists(value_list *values)
{
	bool has_changed = false;
	vec_for_each(value, values) {
		if (value->kind == VALUE_LIST && value->operands.count > LIST_ELEMENTS) {
			value_free(&value->operands.items[--value->operands.count]);
			has_changed = true;
		} else {
			has_changed |= shorten_lists(&value->operands);
		}
	}
	return has_changed;
}

static bool give_up_last(value_list *values)
{
	for (size_t i = values->count; i--;) {
		if (values->items[i].operands.count) {
			value_give_up(&values->items[i], MARKER_TOO_MANY);
			return true;
		}
	}
	return false;
}

static void give_up_deep_values(value_list *values, const struct register_table *registers)
{
	vec_for_each(value, values) {
		if (!value->operands.count)
			continue;
		field_list fields = fields_plan(&(struct probe_meaning){ .values = { value, 1, 1 } });
		if (fields_are_too_deep(&fields, registers))
			value_give_up(value, MARKER_OUT_OF_REACH);
		vec_free(&fields);
	}
}

static bool fits(const struct probe_meaning *meaning, const struct register_table *registers)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;
	return meaning_fetch_arguments(meaning, registers, &text, &ignored);
}

static bool is_large(const struct probe_meaning *meaning)
{
	field_list fields = fields_plan(meaning);
	size_t size = fields_size(&fields);
	vec_free(&fields);
	return size > PREFERRED_SIZE;
}

void meaning_fit(struct probe_meaning *meaning, const struct register_table *registers)
{
	value_list *values = &meaning->values;
	give_up_deep_values(values, registers);
	for (bool has_changed = true; has_changed;) {
		if (is_large(meaning) && halve_buffers(values, false))
			continue;
		has_changed = !fits(meaning, registers) &&
		              (halve_buffers(values, true) || shorten_lists(values) || give_up_last(values));
	}
}
