#include "host/variable/value.h"

void value_free(struct probe_value *value)
{
	vec_for_each(enumerator, &value->enumerators)
		free(enumerator->name);
	vec_free(&value->enumerators);
	value_list_free(&value->operands);
	free(value->name);
	free(value->marker_storage);
}

void value_list_free(value_list *values)
{
	vec_for_each(value, values)
		value_free(value);
	vec_free(values);
}

const struct probe_value *value_outcome(const struct probe_value *value)
{
	while (value->kind == VALUE_CHOICE)
		value = &value->operands.items[CHOICE_IF_ABOVE];
	return value;
}

void value_give_up(struct probe_value *value, const char *marker)
{
	struct probe_value *outcome = value;
	while (outcome->kind == VALUE_CHOICE)
		outcome = &outcome->operands.items[CHOICE_IF_ABOVE];
	struct probe_value rest = { .name = pointer_take(&value->name),
		                    .kind = VALUE_UNAVAILABLE,
		                    .marker = marker,
		                    .enumerators = outcome->enumerators };
	outcome->enumerators = (typeof(outcome->enumerators)){ 0 };
	value_free(value);
	*value = rest;
}

bool value_uses_site(const struct probe_value *value, bool in_memory)
{
	for (size_t i = 0; i < value->part_count; i++)
		if (value->parts[i].base == FROM_SITE && (value->parts[i].depth || !in_memory))
			return true;
	vec_for_each(operand, &value->operands)
		if (value_uses_site(operand, in_memory))
			return true;
	return false;
}

uint64_t bits_extend(uint64_t bits, unsigned count, bool is_signed)
{
	if (!count || count >= 64)
		return bits;
	bits &= BIT(count) - 1;
	return is_signed && bits & BIT(count - 1) ? bits - BIT(count) : bits;
}

uint64_t value_assemble(const struct probe_value *value, const uint64_t parts[2])
{
	uint64_t bits = parts[0];
	if (value->part_count == 2 && value->parts[0].size < 8)
		bits |= parts[1] << 8 * value->parts[0].size;
	return bits_extend((bits + value->addend) >> value->bit_offset, value->bit_count,
	                   value->kind == VALUE_SIGNED);
}
