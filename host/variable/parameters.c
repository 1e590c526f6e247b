#include "host/variable/parameters.h"

#include <dwarf.h>
#include <string.h>

#include "host/binary/source.h"
#include "host/probe/attributes.h"

#define MAX_PARAMETERS 256 /* It bounds the work on a damaged file. */

static void add_parameter(parameter_list *parameters, Dwarf_Die die, unsigned pack_position)
{
	if (dwarf_tag(&die) == DW_TAG_formal_parameter && parameters->count < MAX_PARAMETERS)
		vec_push(parameters, (struct parameter){ .die = die, .pack_position = pack_position });
}

/* gcc may list a pack's elements twice: first as it declared them, and then with their locations. */
static void add_pack(parameter_list *parameters, Dwarf_Die *pack)
{
	bool has_locations = false;
	die_for_each_child(element, pack)
		has_locations |= dwarf_hasattr(&element, DW_AT_location);
	unsigned position = 0;
	die_for_each_child(element, pack)
		if (!has_locations || dwarf_hasattr(&element, DW_AT_location))
			add_parameter(parameters, element, ++position);
}

static parameter_list list_children(Dwarf_Die *function)
{
	parameter_list parameters = { 0 };
	die_for_each_child(child, function) {
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			add_pack(&parameters, &child);
		else
			add_parameter(&parameters, child, 0);
	}
	return parameters;
}

/* clang has no entry for a pack. It gives each element the pack's name. */
static void number_repeated_names(parameter_list *parameters)
{
	for (size_t i = 1; i < parameters->count; i++) {
		struct parameter *previous = &parameters->items[i - 1], *parameter = &parameters->items[i];
		const char *previous_name = dwarf_diename(&previous->die),
			   *name = dwarf_diename(&parameter->die);
		if (parameter->pack_position || !name || !previous_name || strcmp(name, previous_name))
			continue;
		if (!previous->pack_position)
			previous->pack_position = 1;
		parameter->pack_position = previous->pack_position + 1;
	}
}

/* gcc declares these for a constructor or destructor, and passes them only to some variants of it. */
static bool is_for_another_variant(struct parameter *parameter)
{
	const char *name = dwarf_diename(&parameter->die);
	return parameter->is_left_out && name && (!strcmp(name, "__in_chrg") || !strcmp(name, "__vtt_parm"));
}

/* A copy may list its parameters in any order. */
static void take_from_copy(parameter_list *declared, Dwarf_Die *copy)
{
	parameter_list own = list_children(copy);
	size_t kept = 0;
	vec_for_each(parameter, declared) {
		const void *origin = function_origin(parameter->die).addr;
		parameter->is_left_out = true;
		vec_for_each(candidate, &own) {
			if (function_origin(candidate->die).addr != origin)
				continue;
			parameter->die = candidate->die;
			parameter->is_left_out = false;
		}
		if (!is_for_another_variant(parameter))
			declared->items[kept++] = *parameter;
	}
	declared->count = kept;
	vec_free(&own);
}

parameter_list parameters_of(Dwarf_Die function)
{
	Dwarf_Die declaration = function;
	bool is_copy = die_follow(&function, DW_AT_abstract_origin, &declaration);
	parameter_list parameters = list_children(&declaration);
	number_repeated_names(&parameters);
	if (is_copy)
		take_from_copy(&parameters, &function);
	return parameters;
}

bool function_is_variadic(Dwarf_Die function)
{
	Dwarf_Die declaration = function;
	die_follow(&function, DW_AT_abstract_origin, &declaration);
	die_for_each_child(child, &declaration)
		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
			return true;
	return false;
}
