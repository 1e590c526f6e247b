#include "host/variable/scope.h"

#include <dwarf.h>
#include <string.h>

#include "host/probe/attributes.h"
#include "host/variable/parameters.h"

/* NULL for a parameter that the source leaves unnamed. */
static char *name_parameter(struct parameter *parameter)
{
	const char *name = dwarf_diename(&parameter->die);
	/* gcc gives a pack's elements no name, or one such as rest#0, with or without an entry for the pack.
	 */
	const char *mark = name ? strchr(name, '#') : NULL;
	if (mark)
		return must_asprintf("%.*s_%lu", (int)(mark - name), name, strtoul(mark + 1, NULL, 10) + 1);
	if (parameter->pack_position)
		return must_asprintf("%s_%u", name ?: "pack", parameter->pack_position);
	return name ? must_strdup(name) : NULL;
}

static void add_parameters(Dwarf_Die function, variable_list *variables)
{
	parameter_list parameters = parameters_of(function);
	vec_for_each(parameter, &parameters) {
		char *name = name_parameter(parameter);
		if (name)
			vec_push(variables, (struct scoped_variable){ .name = name,
			                                              .die = parameter->die,
			                                              .is_parameter = true });
	}
	vec_free(&parameters);
}

static void add_local(Dwarf_Die *die, variable_list *variables)
{
	const char *name = dwarf_diename(die);
	if (!name)
		return;
	bool is_artificial = die_flag(die, DW_AT_artificial);
	vec_for_each(known, variables) {
		if (strcmp(known->name, name))
			continue;
		if (is_artificial && !known->is_artificial)
			return;
		if (!known->is_parameter) {
			known->die = *die;
			known->is_artificial = is_artificial;
			return;
		}
		known->is_hidden = true;
	}
	vec_push(variables, (struct scoped_variable){
				    .name = must_strdup(name), .die = *die, .is_artificial = is_artificial });
}

static void add_locals(Dwarf_Die *scope, variable_list *variables)
{
	die_for_each_child(child, scope)
		if (dwarf_tag(&child) == DW_TAG_variable)
			add_local(&child, variables);
}

variable_list variables_in_scope(const struct site_frame *frame)
{
	variable_list variables = { 0 };
	if (frame->scopes.count)
		add_parameters(frame->scopes.items[0], &variables);
	vec_for_each(scope, &frame->scopes) {
		/* A copy of a function may leave out its statics, and what it has optimized away. */
		Dwarf_Die origin;
		if (die_follow(scope, DW_AT_abstract_origin, &origin))
			add_locals(&origin, &variables);
		add_locals(scope, &variables);
	}
	return variables;
}

void variable_list_free(variable_list *variables)
{
	vec_for_each(variable, variables)
		free(variable->name);
	vec_free(variables);
}
