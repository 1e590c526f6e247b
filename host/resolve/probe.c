#include "host/resolve/probe.h"

#include <ctype.h>
#include <string.h>

#include "host/base/message.h"
#include "host/condition/condition.h"

#define MAX_NAME_LENGTH 48

struct resolution {
	struct probed_file *file;
	const struct probe_spec *spec;
	const struct condition *condition;
	enum probe_role role;
	bool has_told_of_host_filter;
};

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
                           value_list *values, struct error *err)
{
	struct probed_file *file = resolution->file;
	if (resolution->role == ROLE_LATENCY_RETURN)
		return true;
	vec_for_each(argument, &resolution->spec->arguments)
		if (!values_resolve(file, site, argument, values, err))
			return false;
	if (resolution->spec->arguments.count)
		return true;
	if (resolution->role == ROLE_PLAIN)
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

static bool resolve_condition(struct resolution *resolution, const struct probe_site *site,
                              struct probe *probe, struct error *err)
{
	struct spec_span text = resolution->spec->condition;
	value_list *variables = &probe->meaning.condition_variables;
	probe->meaning.condition = must_strndup(text.spec + text.start, text.length);
	if (!condition_resolve(resolution->condition, resolution->file, site, variables, err))
		return false;
	struct error why;
	if (condition_compile(resolution->condition, variables, resolution->file, site, &probe->filter, &why))
		return true;
	buffer_free(&probe->filter);
	if (!resolution->has_told_of_host_filter)
		message_note(
			"xanalyze: the host applies the condition of %s, so every hit crosses the link: %s",
			probe->name, why.text);
	resolution->has_told_of_host_filter = true;
	return true;
}

static bool add_probe(struct resolution *resolution, const struct probe_site *site, probe_list *probes,
                      struct error *err)
{
	vec_push(probes,
	         (struct probe){
			 .name = name_for(resolution->spec, site),
			 .file = resolution->file,
			 .file_offset = site->file_offset,
			 .semaphore_offset = site->semaphore_offset,
			 .is_return = site->is_return,
			 .meaning = { .role = resolution->role, .function = must_strdup(site->function) },
		 });
	struct probe *probe = &probes->items[probes->count - 1];
	AUTO_BUFFER struct buffer arguments = { 0 };
	if (!resolve_values(resolution, site, &probe->meaning.values, err) ||
	    (resolution->condition && !resolve_condition(resolution, site, probe, err)) ||
	    !meaning_fetch_arguments(&probe->meaning, site, &arguments, err))
		return false;
	probe->fetch_arguments = must_strdup(buffer_text(&arguments));
	return true;
}

bool probes_resolve(struct probed_file *file, const char *text, bool force, probe_list *probes,
                    struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	AUTO_SITE_LIST site_list sites = { 0 };
	struct condition *condition = NULL;
	bool ok = spec_parse(text, &spec, err) &&
	          (!spec.condition.length || condition_parse(spec.condition, &condition, err)) &&
	          sites_find(file, &spec, force, &sites, err);
	struct resolution resolution = { .file = file, .spec = &spec, .condition = condition };
	for (size_t i = 0; ok && i < sites.count; i++)
		ok = add_probe(&resolution, &sites.items[i], probes, err);
	condition_free(condition);
	return ok;
}

bool probes_resolve_latency(struct probed_file *file, const char *text, bool force, probe_list *probes,
                            struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	AUTO_SITE_LIST site_list sites = { 0 };
	if (!spec_parse(text, &spec, err))
		return false;
	if (spec.kind == PLACE_LINE || spec.kind == PLACE_SDT || spec.has_offset || spec.has_line ||
	    spec.is_return)
		return spec_error(err, spec.place, true,
		                  "--latency times a whole function; give only its name");
	if (spec.condition.length)
		return spec_error(err, spec.condition, true, "--latency takes no condition");
	/* The places that can have a return probe are the ones that can be timed. */
	spec.is_return = true;
	if (!sites_find(file, &spec, force, &sites, err))
		return false;
	spec.is_return = false;
	vec_for_each(site, &sites) {
		struct probe_site entry = *site;
		entry.is_return = false;
		entry.is_entry = true;
		if (!add_probe(&(struct resolution){ file, &spec, .role = ROLE_LATENCY_ENTRY }, &entry,
		               probes, err) ||
		    !add_probe(&(struct resolution){ file, &spec, .role = ROLE_LATENCY_RETURN }, site, probes,
		               err))
			return false;
	}
	return true;
}

void probe_list_free(probe_list *probes)
{
	vec_for_each(probe, probes) {
		free(probe->name);
		free(probe->fetch_arguments);
		meaning_free(&probe->meaning);
		buffer_free(&probe->filter);
	}
	vec_free(probes);
}
