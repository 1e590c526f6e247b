#include "host/variable/value.h"

#include <dwarf.h>
#include <string.h>

#include "common/parse.h"
#include "host/base/escape.h"
#include "host/probe/name_pattern.h"
#include "host/variable/call.h"
#include "host/variable/datum.h"
#include "host/variable/scope.h"
#include "host/variable/sdt_operands.h"
#include "host/variable/variables.h"

static struct type word_type(const struct probed_file *file)
{
	return (struct type){ .class = TYPE_POINTER, .size = file->arch->word_size };
}

static struct datum local_datum(const struct site_frame *frame, Dwarf_Die *variable)
{
	return datum_new(frame->file, variable_locate(frame, variable), type_of(variable));
}

static bool find_register(const struct site_frame *frame, const struct expression *expression,
                          struct datum *out, struct error *err)
{
	const struct probed_file *file = frame->file;
	const struct arch_register *reg = register_by_name(file->kernel->registers, expression->root + 1);
	if (!reg) {
		AUTO_BUFFER struct buffer names = { 0 };
		for (size_t i = 0; i < file->kernel->registers->count; i++)
			buffer_printf(&names, " %%%s", file->kernel->registers->registers[i].probe_name);
		return spec_error(err, expression->root_span, false, "%s has no register %s; it has%s",
		                  file->kernel->name, expression->root, buffer_text(&names));
	}
	struct formula contents = {
		.fetch = { .base = FROM_REGISTER, .reg = reg, .size = file->arch->word_size }
	};
	*out = datum_new(file, object_holding(contents), word_type(file));
	return true;
}

static bool find_result(const struct site_frame *frame, const struct expression *expression,
                        struct datum *out, struct error *err)
{
	if (!frame->site->is_return)
		return spec_error(err, expression->root_span, false,
		                  "$retval needs a return probe: %s%%return", frame->site->function);
	Dwarf_Die function = frame->function;
	struct type type = type_of(&function);
	if (type.class == TYPE_VOID || (type.class == TYPE_OTHER && !type.size))
		type = word_type(frame->file);
	*out = datum_new(frame->file, call_result(frame), type);
	return true;
}

/* $arg1, or plain arg1, is an SDT marker's first. */
static bool find_sdt_argument(const struct site_frame *frame, const char *name, struct datum *out)
{
	uint64_t number;
	name += *name == '$';
	*out = (struct datum){ 0 };
	return !strncmp(name, "arg", 3) && parse_decimal(name + 3, &number) && number &&
	       sdt_operand_locate(frame->file, frame->site, number - 1, &out->object, &out->type);
}

static bool find_local(const struct site_frame *frame, const char *name, struct datum *out)
{
	AUTO_VARIABLES variable_list variables = variables_in_scope(frame);
	vec_for_each(variable, &variables) {
		if (!variable->is_hidden && !strcmp(variable->name, name)) {
			*out = local_datum(frame, &variable->die);
			return true;
		}
	}
	return false;
}

/* Sets `*out` to `this`, if its class has such a member. */
static bool find_owner(const struct site_frame *frame, const char *name, struct datum *out)
{
	struct member member;
	return find_local(frame, "this", out) && out->type.class == TYPE_POINTER &&
	       type_find_member(frame->file, type_inner(out->type), name, &member);
}

static bool no_debug_info(const struct site_frame *frame, struct spec_span span, struct error *err)
{
	return spec_error(
		err, span, false,
		"there is no debug information for %s; give its folder with --debug-dir, or name a %%REGISTER",
		frame->site->function);
}

static bool no_such_variable(const struct site_frame *frame, const struct expression *expression,
                             struct error *err)
{
	if (!frame->scopes.count)
		return no_debug_info(frame, expression->root_span, err);
	AUTO_VARIABLES variable_list variables = variables_in_scope(frame);
	die_list globals = { 0 };
	globals_of_unit(frame, &globals);
	AUTO_BUFFER struct buffer hint = { 0 };
	struct suggestions near = { .wanted = expression->root };
	vec_for_each(variable, &variables)
		suggestions_offer(&near, variable->name);
	vec_for_each(global, &globals)
		suggestions_offer(&near, dwarf_diename(global));
	vec_free(&globals);
	return spec_error(err, expression->root_span, false,
	                  "no variable %s is in reach in %s (probe -V lists them)%s", expression->root,
	                  frame->site->function, suggestions_text(&near, &hint));
}

static bool find_root(const struct site_frame *frame, const struct expression *expression, struct datum *out,
                      struct error *err)
{
	const char *name = expression->root;
	if (*name == '%')
		return find_register(frame, expression, out, err);
	if (!strcmp(name, "$retval"))
		return find_result(frame, expression, out, err);
	if (find_sdt_argument(frame, name, out))
		return true;
	if (*name == '$')
		return spec_error(
			err, expression->root_span, false,
			"there is no %s here; there are $retval, $params, $vars, and $argN for each argument of an SDT marker",
			name);
	if (find_local(frame, name, out))
		return true;
	if (find_owner(frame, name, out)) {
		struct expression_step step = { .kind = STEP_ARROW,
			                        .span = expression->root_span,
			                        .member = expression->root };
		return datum_step(frame->file, out, &step, err);
	}
	Dwarf_Die global;
	enum global_search search = global_find(frame, name, &global);
	if (search == GLOBAL_NONE)
		return no_such_variable(frame, expression, err);
	if (search == GLOBAL_AMBIGUOUS)
		return spec_error(err, expression->root_span, false,
		                  "several source files or namespaces each have their own %s", name);
	*out = datum_new(frame->file, global_locate(frame, &global), type_of(&global));
	return true;
}

/* Whether a value has this name, or is a member of a structure that has it. */
static bool is_taken(const value_list *values, const char *name)
{
	size_t length = strlen(name);
	vec_for_each(value, values)
		if (!strncmp(value->name, name, length) &&
		    (!value->name[length] || value->name[length] == '.'))
			return true;
	return false;
}

static char *free_name(const value_list *values, const char *wanted, const char *fallback)
{
	char *name = must_strdup(is_taken(values, wanted) ? fallback : wanted);
	for (unsigned number = 2; is_taken(values, name); number++) {
		free(name);
		name = must_asprintf("%s_%u", fallback, number);
	}
	return name;
}

static bool is_listed(const struct scoped_variable *variable)
{
	return !variable->is_hidden && !variable->is_artificial;
}

static bool add_variables(const struct site_frame *frame, bool wants_locals, value_list *values,
                          struct error *err)
{
	AUTO_VARIABLES variable_list variables = variables_in_scope(frame);
	vec_for_each(variable, &variables) {
		bool is_wanted = variable->is_parameter;
		if (wants_locals)
			is_wanted = is_listed(variable);
		if (!is_wanted)
			continue;
		AUTO_FREE char *name = free_name(values, variable->name, variable->name);
		if (!datum_add_values(frame->file, local_datum(frame, &variable->die), &(struct cast){ 0 },
		                      name, values, err))
			return false;
	}
	return true;
}

bool values_resolve(struct probed_file *file, const struct probe_site *site,
                    const struct spec_argument *argument, value_list *values, struct error *err)
{
	AUTO_EXPRESSION struct expression expression = { 0 };
	if (!expression_parse(argument, &expression, err))
		return false;
	AUTO_FRAME struct site_frame frame = frame_open(file, site);
	bool is_vars = !strcmp(expression.root, "$vars");
	if (is_vars || !strcmp(expression.root, "$params")) {
		if (argument->name.length || expression.steps.count || expression.cast.is_given)
			return spec_error(err, argument->expression, true, "%s takes no name, member or type",
			                  expression.root);
		if (!is_vars && site->sdt_arguments)
			return values_by_default(file, site, values, err);
		return frame.scopes.count ? add_variables(&frame, is_vars, values, err)
		                          : no_debug_info(&frame, argument->expression, err);
	}
	struct datum datum;
	if (!find_root(&frame, &expression, &datum, err))
		return false;
	vec_for_each(step, &expression.steps)
		if (!datum_step(file, &datum, step, err))
			return false;
	struct spec_span label = argument->name.length ? argument->name : argument->expression;
	AUTO_FREE char *text = must_strndup(label.spec + label.start, label.length);
	if (argument->name.length && is_taken(values, text))
		return spec_error(err, label, true, "another value is already named %s", text);
	AUTO_FREE char *name =
		free_name(values, argument->name.length ? text : expression_default_name(&expression), text);
	return datum_add_values(file, datum, &expression.cast, name, values, err);
}

bool values_by_default(struct probed_file *file, const struct probe_site *site, value_list *values,
                       struct error *err)
{
	struct datum datum = { 0 };
	for (size_t i = 0; sdt_operand_locate(file, site, i, &datum.object, &datum.type); i++) {
		AUTO_FREE char *wanted = must_asprintf("arg%zu", i + 1);
		AUTO_FREE char *name = free_name(values, wanted, wanted);
		if (!datum_add_values(file, datum, &(struct cast){ 0 }, name, values, err))
			return false;
	}
	return true;
}

void value_list_free(value_list *values)
{
	vec_for_each(value, values) {
		vec_for_each(enumerator, &value->enumerators)
			free(enumerator->name);
		vec_free(&value->enumerators);
		free(value->name);
		free(value->marker_storage);
	}
	vec_free(values);
}

static void describe(const struct probed_file *file, const char *type, const char *name, struct datum datum,
                     struct buffer *out)
{
	value_list values = { 0 };
	struct error ignored;
	datum_add_values(file, datum, &(struct cast){ 0 }, name, &values, &ignored);
	const char *marker = values.count ? values.items[0].marker : NULL;
	vec_for_each(value, &values)
		if (!value->marker)
			marker = NULL;
	AUTO_FREE char *line =
		must_asprintf("%s%s%s", type, *type && strchr("*&", type[strlen(type) - 1]) ? "" : " ", name);
	escape_text(out, line);
	if (marker)
		buffer_printf(out, " (%s)", marker);
	buffer_printf(out, "\n");
	value_list_free(&values);
}

void values_describe(struct probed_file *file, const struct probe_site *site, struct buffer *out)
{
	AUTO_FRAME struct site_frame frame = frame_open(file, site);
	AUTO_BUFFER struct buffer type = { 0 };
	struct datum datum = { 0 };
	for (size_t i = 0; sdt_operand_locate(file, site, i, &datum.object, &datum.type); i++) {
		AUTO_FREE char *name = must_asprintf("$arg%zu", i + 1);
		buffer_clear(&type);
		buffer_printf(&type, "%c%u",
		              datum.type.class == TYPE_FLOAT    ? 'f'
		              : datum.type.class == TYPE_SIGNED ? 's'
		                                                : 'u',
		              8 * (unsigned)datum.type.size);
		describe(file, buffer_text(&type), name, datum, out);
	}
	if (site->is_return && frame.function.addr) {
		buffer_clear(&type);
		type_print(&frame.function, &type);
		describe(file, buffer_text(&type), "$retval",
		         datum_new(file, call_result(&frame), type_of(&frame.function)), out);
	}
	AUTO_VARIABLES variable_list variables = variables_in_scope(&frame);
	vec_for_each(variable, &variables) {
		if (!is_listed(variable))
			continue;
		buffer_clear(&type);
		type_print(&variable->die, &type);
		describe(file, buffer_text(&type), variable->name, local_datum(&frame, &variable->die), out);
	}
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
