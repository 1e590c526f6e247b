/* Resolves a spec's arguments at a site: the part of value.h that needs the file. */
#include <string.h>

#include "common/parse.h"
#include "host/base/escape.h"
#include "host/probe/name_pattern.h"
#include "host/variable/call.h"
#include "host/variable/datum.h"
#include "host/variable/go_call.h"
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
		return spec_error(err, expression->root_span, false, "%s has no register %s. It has%s",
		                  file->kernel->name, expression->root, buffer_text(&names));
	}
	struct formula contents = {
		.fetch = { .base = FROM_REGISTER, .reg = reg, .size = file->arch->word_size }
	};
	*out = datum_new(file, object_holding(contents), word_type(file));
	return true;
}

/* A result that the source leaves unnamed is ~r0, ~r1 and so on. */
static const char *go_result_name(Dwarf_Die *result)
{
	const char *name = dwarf_diename(result) ?: "";
	return name + (*name == '~');
}

static size_t count_go_results(const struct site_frame *frame)
{
	if (!frame->is_go || !frame->site->is_return)
		return 0;
	die_list results = go_results(frame);
	size_t count = results.count;
	vec_free(&results);
	return count;
}

/* Several results are like the members of a structure, so the expression's first step chooses one. */
static bool find_go_result(const struct site_frame *frame, const struct expression *expression,
                           struct datum *out, struct error *err)
{
	die_list results = go_results(frame);
	const char *wanted = expression->steps.count ? expression->steps.items[0].member : NULL;
	bool found = false;
	vec_for_each(result, &results) {
		if (results.count == 1 || (wanted && !strcmp(wanted, go_result_name(result)))) {
			*out = local_datum(frame, result);
			found = true;
		}
	}
	const char *first = go_result_name(results.items);
	vec_free(&results);
	return found ||
	       spec_error(err, expression->root_span, false,
	                  "%s has several results. Name one, as in $retval.%s", frame->site->function, first);
}

static bool add_go_results(const struct site_frame *frame, const struct value_request *request,
                           const char *name, value_list *values, struct error *err)
{
	die_list results = go_results(frame);
	bool ok = true;
	for (size_t i = 0; ok && i < results.count; i++) {
		AUTO_FREE char *path = must_asprintf("%s.%s", name, go_result_name(&results.items[i]));
		ok = datum_add_values(request, local_datum(frame, &results.items[i]), path, values, err);
	}
	vec_free(&results);
	return ok;
}

static bool find_result(const struct site_frame *frame, const struct expression *expression,
                        struct datum *out, struct error *err)
{
	if (!frame->site->is_return)
		return spec_error(err, expression->root_span, false,
		                  "$retval needs a return probe: %s%%return", frame->site->function);
	if (count_go_results(frame))
		return find_go_result(frame, expression, out, err);
	Dwarf_Die function = frame->function;
	struct type type = type_of(&function);
	if (type.class == TYPE_VOID || (type.class == TYPE_OTHER && !type.size))
		type = word_type(frame->file);
	*out = datum_new(frame->file, call_result(frame), type);
	return true;
}

/* Of $arg1, or plain arg1; 0 for any other name. */
static uint64_t argument_number(const char *name)
{
	uint64_t number;
	name += *name == '$';
	return !strncmp(name, "arg", 3) && parse_decimal(name + 3, &number) ? number : 0;
}

static bool find_sdt_argument(const struct site_frame *frame, const char *name, struct datum *out)
{
	uint64_t number = argument_number(name);
	*out = (struct datum){ 0 };
	return number && sdt_operand_locate(frame->file, frame->site, number - 1, &out->object, &out->type);
}

static bool find_argument_word(const struct site_frame *frame, const struct expression *expression,
                               struct datum *out, struct error *err)
{
	const struct probe_site *site = frame->site;
	uint64_t number = argument_number(expression->root);
	if (number > MAX_ARGUMENT_WORDS)
		return spec_error(err, expression->root_span, true,
		                  "the last argument that can be read is $arg%d", MAX_ARGUMENT_WORDS);
	if (site->is_return || (!frame->is_at_entry && !site->is_inlined))
		return spec_error(err, expression->root_span, false,
		                  "%s is known only at a function's first instruction. Put the probe there",
		                  expression->root);
	*out = datum_new(frame->file, call_word(frame, number - 1), word_type(frame->file));
	return true;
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
		"there is no debug information for %s. Give its folder with --debug-dir, or name a %%REGISTER or $argN",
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
	                  "no variable %s is in scope in %s (probe -V lists them)%s", expression->root,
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
	if (*name == '$' && argument_number(name) && !frame->site->sdt_arguments)
		return find_argument_word(frame, expression, out, err);
	if (*name == '$')
		return spec_error(
			err, expression->root_span, false,
			"there is no %s here. There are $retval, $params, $vars, and $argN for each argument",
			name);
	if (find_local(frame, name, out))
		return true;
	if (find_owner(frame, name, out)) {
		struct expression_step step = { .kind = STEP_ARROW,
			                        .span = expression->root_span,
			                        .member = expression->root };
		return datum_step(frame->file, out, &step, NULL, err);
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

static bool add_variables(const struct site_frame *frame, const struct value_request *request,
                          bool wants_locals, value_list *values, struct error *err)
{
	AUTO_VARIABLES variable_list variables = variables_in_scope(frame);
	vec_for_each(variable, &variables) {
		bool is_wanted = variable->is_parameter && !(frame->is_go && go_is_result(&variable->die));
		if (wants_locals)
			is_wanted = is_listed(variable);
		if (!is_wanted)
			continue;
		AUTO_FREE char *name = free_name(values, variable->name, variable->name);
		if (!datum_add_values(request, local_datum(frame, &variable->die), name, values, err))
			return false;
	}
	return true;
}

/* Makes the value a marker at each hit that is out of bounds. The first bound is tested first. */
static void apply_bounds(const bound_list *bounds, struct probe_value *value)
{
	char *name = pointer_take(&value->name);
	for (size_t i = bounds->count; i-- && value->kind != VALUE_UNAVAILABLE;) {
		const struct bound *bound = &bounds->items[i];
		*value = value_choice(value_of_count(&bound->count), bound->index, *value,
		                      value_missing(bound->marker));
	}
	value->name = name;
}

static bool add_expression(const struct site_frame *frame, const struct expression *expression,
                           const struct value_request *request, const char *name, value_list *values,
                           struct error *err)
{
	bool is_go_tuple = !strcmp(expression->root, "$retval") && count_go_results(frame) > 1;
	if (is_go_tuple && !expression->steps.count && !expression->method && !expression->cast.is_given)
		return add_go_results(frame, request, name, values, err);
	struct datum datum;
	bound_list bounds = { 0 };
	size_t first = values->count;
	bool ok = find_root(frame, expression, &datum, err);
	for (size_t i = is_go_tuple; ok && i < expression->steps.count; i++)
		ok = datum_step(frame->file, &datum, &expression->steps.items[i], &bounds, err);
	if (ok && bounds.count > MAX_DEREFERENCES)
		ok = spec_error(err, expression->root_span, false, "this goes through too many containers");
	if (ok && expression->method)
		ok = datum_add_method(frame->file, &datum, expression, name, values, err);
	else if (ok)
		ok = datum_add_values(request, datum, name, values, err);
	for (size_t i = first; i < values->count; i++)
		apply_bounds(&bounds, &values->items[i]);
	vec_free(&bounds);
	return ok;
}

/* The number in TYPE[LENGTH]. It owns no memory. */
static bool resolve_length(const struct site_frame *frame, const struct spec_argument *argument,
                           struct probe_value *out, struct error *err)
{
	AUTO_EXPRESSION struct expression expression = { 0 };
	AUTO_VALUES value_list found = { 0 };
	if (!expression_parse(argument, &expression, err))
		return false;
	struct value_request request = { .file = frame->file, .cast = expression.cast };
	if (!add_expression(frame, &expression, &request, "", &found, err))
		return false;
	const struct probe_value *length = found.items;
	if (found.count != 1 || length->element_count ||
	    (length->kind > VALUE_POINTER && length->kind != VALUE_UNAVAILABLE))
		return spec_error(err, argument->expression, false, "a length must be a plain integer");
	*out = *length;
	out->name = NULL;
	out->enumerators = (typeof(out->enumerators)){ 0 };
	return true;
}

static bool resolve(struct probed_file *file, const struct probe_site *site,
                    const struct spec_argument *argument, struct value_request request, value_list *values,
                    struct error *err)
{
	AUTO_EXPRESSION struct expression expression = { 0 };
	if (!expression_parse(argument, &expression, err))
		return false;
	request.file = file;
	request.cast = expression.cast;
	AUTO_FRAME struct site_frame frame = frame_open(file, site);
	bool is_vars = !strcmp(expression.root, "$vars");
	if (is_vars || !strcmp(expression.root, "$params")) {
		if (argument->name.length || expression.steps.count || expression.method ||
		    expression.cast.is_given)
			return spec_error(err, argument->expression, true, "%s takes no name, member or type",
			                  expression.root);
		if (!is_vars && site->sdt_arguments)
			return values_by_default(file, site, values, err);
		return frame.scopes.count ? add_variables(&frame, &request, is_vars, values, err)
		                          : no_debug_info(&frame, argument->expression, err);
	}
	if (request.is_compared && expression.cast.is_given && expression.cast.kind != VALUE_STRING)
		return spec_error(err, argument->type, true, "a number cannot be compared with a string");
	struct probe_value length;
	if (expression.cast.length.expression.length) {
		if (!resolve_length(&frame, &expression.cast.length, &length, err))
			return false;
		request.length = &length;
	}
	struct spec_span label = argument->name.length ? argument->name : argument->expression;
	AUTO_FREE char *text = must_strndup(label.spec + label.start, label.length);
	if (argument->name.length && is_taken(values, text))
		return spec_error(err, label, true, "another value is already named %s", text);
	const char *wanted = argument->name.length ? NULL : expression_default_name(&expression);
	AUTO_FREE char *name = free_name(values, wanted ?: text, text);
	return add_expression(&frame, &expression, &request, name, values, err);
}

bool values_resolve(struct probed_file *file, const struct probe_site *site,
                    const struct spec_argument *argument, value_list *values, struct error *err)
{
	return resolve(file, site, argument, (struct value_request){ 0 }, values, err);
}

bool values_resolve_text(struct probed_file *file, const struct probe_site *site,
                         const struct spec_argument *argument, size_t length, value_list *values,
                         struct error *err)
{
	struct value_request request = { .is_compared = true, .compared_length = length };
	return resolve(file, site, argument, request, values, err);
}

bool values_by_default(struct probed_file *file, const struct probe_site *site, value_list *values,
                       struct error *err)
{
	struct datum datum = { 0 };
	for (size_t i = 0; sdt_operand_locate(file, site, i, &datum.object, &datum.type); i++) {
		AUTO_FREE char *wanted = must_asprintf("arg%zu", i + 1);
		AUTO_FREE char *name = free_name(values, wanted, wanted);
		if (!datum_add_values(&(struct value_request){ .file = file }, datum, name, values, err))
			return false;
	}
	return true;
}

static void describe(const struct probed_file *file, const char *type, const char *name, struct datum datum,
                     struct buffer *out)
{
	value_list values = { 0 };
	struct error ignored;
	datum_add_values(&(struct value_request){ .file = file }, datum, name, &values, &ignored);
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
	if (site->is_return && frame.function.addr && !frame.is_go) {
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
