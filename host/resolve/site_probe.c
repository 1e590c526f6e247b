#include "host/resolve/site_probe.h"

#include <ctype.h>

#include "host/base/message.h"
#include "host/variable/unavailable.h"

#define MAX_NAME_LENGTH 48

/* One that the kernel would take too, so that `probe -D` gives a line that works. */
static char *name_for(const struct probe_spec *spec, const struct probe_site *site)
{
	if (spec->name)
		return must_asprintf("%s%s", spec->name,
		                     site->is_return && !spec->is_return ? "__return" : "");
	const char *source = spec->kind == PLACE_SDT ? spec->function : site->function;
	AUTO_BUFFER struct buffer name = { 0 };
	for (; *source && name.size < MAX_NAME_LENGTH && !(*source == '(' && name.size); source++) {
		bool is_word = isalnum((unsigned char)*source) || *source == '_';
		if (is_word)
			buffer_bytes(&name, source, 1);
		else if (name.size && name.data[name.size - 1] != '_')
			buffer_bytes(&name, "_", 1);
	}
	const char *text = buffer_text(&name), *prefix = !*text || isdigit((unsigned char)*text) ? "at_" : "";
	if (spec->has_line || spec->kind == PLACE_LINE)
		return must_asprintf("%s%s_L%u", prefix, text, spec->line);
	return must_asprintf("%s%s%s", prefix, text, site->is_return ? "__return" : "");
}

static bool resolve_values(const struct resolution *resolution, const struct probe_site *site,
                           enum probe_role role, value_list *values, struct error *err)
{
	struct probed_file *file = resolution->file;
	if (role == ROLE_LATENCY_RETURN)
		return true;
	vec_for_each(argument, &resolution->spec->arguments)
		if (!values_resolve(file, site, argument, values, err))
			return false;
	if (resolution->spec->arguments.count)
		return true;
	if (role == ROLE_PLAIN)
		return values_by_default(file, site, values, err);
	/* Nobody asked for these, so a function without DWARF is timed all the same. */
	static const char params[] = "$params";
	const struct spec_span none = { .spec = params };
	struct error ignored;
	if (!values_resolve(file, site,
	                    &(struct spec_argument){ none, { params, 0, sizeof(params) - 1 }, none }, values,
	                    &ignored))
		value_list_free(values);
	return true;
}

/* A global is reached by its distance from the probe. */
static void move_values(value_list *values, uint64_t distance)
{
	vec_for_each(value, values) {
		for (struct fetch *part = value->parts; part < value->parts + value->part_count; part++) {
			if (part->base == FROM_SITE && part->depth)
				part->offsets[0] -= (int64_t)distance;
			else if (part->base == FROM_SITE)
				value->addend -= distance;
		}
		move_values(&value->operands, distance);
	}
}

static bool reads_frame(const struct probe_value *value)
{
	vec_for_each(operand, &value->operands)
		if (reads_frame(operand))
			return true;
	return value->part_count && value->parts[0].base == FROM_REGISTER && value->parts[0].starts_safely;
}

/*
 * At the kernel's return probe the pc is the caller's, and nothing else leads to a global on every kernel.
 * The stack pointer has moved too, and a Go result was placed from where it is at the exits.
 */
static void give_up_what_has_moved(value_list *values)
{
	vec_for_each(value, values)
		if (value_uses_site(value, true) || reads_frame(value))
			value_give_up(value, MARKER_OUT_OF_REACH);
}

static void compile_filter(struct resolution *resolution, const struct probe_site *place, const char *why_not,
                           struct probe *probe)
{
	struct error why;
	if (!why_not && condition_compile(resolution->condition, &probe->meaning.condition_variables,
	                                  resolution->file, place, &probe->filter, &why))
		return;
	buffer_free(&probe->filter);
	if (!resolution->has_told_of_host_filter)
		message_note(
			"xanalyze: the host applies the condition of %s, so every hit crosses the link. The reason: %s",
			probe->name, why_not ?: why.text);
	resolution->has_told_of_host_filter = true;
}

/* Such a condition would drop hits in silence. */
static void warn_of_missing_variable(struct resolution *resolution, const struct probe *probe)
{
	vec_for_each(variable, &probe->meaning.condition_variables) {
		if (!variable->marker || resolution->has_told_of_missing_variable)
			continue;
		message_warning("%s: the condition cannot read %s (%s). Each comparison with it is false.",
		                probe->name, variable->name, variable->marker);
		resolution->has_told_of_missing_variable = true;
	}
}

static bool resolve_meaning(struct resolution *resolution, const struct probe_site *site, struct site_use use,
                            struct probe *probe, struct error *err)
{
	struct probe_meaning *meaning = &probe->meaning;
	if (!resolve_values(resolution, site, use.role, &meaning->values, err))
		return false;
	if (resolution->condition) {
		struct spec_span text = resolution->spec->condition;
		meaning->condition = must_strndup(text.spec + text.start, text.length);
		if (!condition_resolve(resolution->condition, resolution->file, site,
		                       &meaning->condition_variables, err))
			return false;
	}
	if (site->is_return && !use.address) {
		give_up_what_has_moved(&meaning->values);
		give_up_what_has_moved(&meaning->condition_variables);
	}
	warn_of_missing_variable(resolution, probe);
	struct probe_site place = *site;
	if (use.address) {
		place.address = use.address;
		place.is_return = false;
		image_offset_of(resolution->file->binary, place.address, &place.file_offset);
		move_values(&meaning->values, place.address - site->address);
		move_values(&meaning->condition_variables, place.address - site->address);
	}
	if (resolution->condition)
		compile_filter(resolution, &place, use.why_no_filter, probe);
	meaning_fit(meaning, resolution->file->kernel->registers);
	AUTO_BUFFER struct buffer arguments = { 0 };
	if (!meaning_fetch_arguments(meaning, resolution->file->kernel->registers, &arguments, err))
		return false;
	free(probe->fetch_arguments);
	probe->fetch_arguments = must_strdup(buffer_text(&arguments));
	return true;
}

bool site_means_calls(const struct probe_spec *spec, const struct probe_site *site)
{
	return site->is_entry && spec->kind == PLACE_FUNCTION && !spec->has_offset && !spec->has_line;
}

struct probe *probe_for_agent(struct resolution *resolution)
{
	probe_list *probes = resolution->probes;
	vec_push(probes, (struct probe){ .file = resolution->file, .fetch_arguments = must_strdup("") });
	return &probes->items[probes->count - 1];
}

struct probe *probe_for_site(struct resolution *resolution, const struct probe_site *site,
                             struct site_use use, struct error *err)
{
	struct probe *probe = probe_for_agent(resolution);
	probe->name = name_for(resolution->spec, site);
	probe->meaning = (struct probe_meaning){ .role = use.role, .function = must_strdup(site->function) };
	return resolve_meaning(resolution, site, use, probe, err) ? probe : NULL;
}

static bool any_is_from_site(const value_list *values)
{
	vec_for_each(value, values)
		if (value_uses_site(value, false))
			return true;
	return false;
}

bool probe_depends_on_place(const struct probe *probe)
{
	return any_is_from_site(&probe->meaning.values) ||
	       any_is_from_site(&probe->meaning.condition_variables);
}
