#include "host/resolve/probe.h"

#include "host/resolve/breakpoint_probes.h"
#include "host/resolve/call_probes.h"

static bool find_sites(struct resolution *resolution, const struct probe_spec *spec, site_list *sites,
                       struct error *err)
{
	struct return_check check = { 0 };
	if (resolution->probing->find_hazard)
		check = (struct return_check){ returns_can_be_probed, resolution };
	return sites_find_checking(resolution->file, spec, resolution->probing->force, check, sites, err);
}

static bool add_definition(struct resolution *resolution, const struct probe_site *site, struct error *err)
{
	return add_single_probe(resolution, site, ROLE_PLAIN, err);
}

static bool add_for_recording(struct resolution *resolution, const struct probe_site *site, struct error *err)
{
	if (resolution->file->takes_breakpoints)
		return add_breakpoint_probe(resolution, site, err);
	if (site->is_return)
		return add_return_probes(resolution, site, err);
	if (site_means_calls(resolution->spec, site))
		return add_entry_probes(resolution, site, err);
	return add_definition(resolution, site, err);
}

static bool resolve(struct resolution resolution, const char *text,
                    bool (*add)(struct resolution *, const struct probe_site *, struct error *),
                    struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	AUTO_SITE_LIST site_list sites = { 0 };
	struct condition *condition = NULL;
	resolution.spec = &spec;
	bool ok = spec_parse(text, &spec, err) &&
	          (!spec.condition.length || condition_parse(spec.condition, &condition, err)) &&
	          find_sites(&resolution, &spec, &sites, err);
	resolution.condition = condition;
	for (size_t i = 0; ok && i < sites.count; i++)
		ok = add(&resolution, &sites.items[i], err);
	condition_free(condition);
	return ok;
}

bool probes_resolve_definitions(struct probed_file *file, const char *text, bool force, probe_list *probes,
                                struct error *err)
{
	struct resolution resolution = { .file = file,
		                         .probing = &(struct probing){ .force = force },
		                         .probes = probes };
	return resolve(resolution, text, add_definition, err);
}

bool probes_resolve(struct probed_file *file, const char *text, const struct probing *probing,
                    probe_list *probes, struct error *err)
{
	return resolve((struct resolution){ .file = file, .probing = probing, .probes = probes }, text,
	               add_for_recording, err);
}

bool probes_resolve_latency(struct probed_file *file, const char *text, const struct probing *probing,
                            probe_list *probes, struct error *err)
{
	AUTO_SPEC struct probe_spec spec = { 0 };
	AUTO_SITE_LIST site_list sites = { 0 };
	if (!spec_parse(text, &spec, err))
		return false;
	if (spec.kind == PLACE_LINE || spec.kind == PLACE_SDT || spec.has_offset || spec.has_line ||
	    spec.is_return)
		return spec_error(err, spec.place, true,
		                  "--latency times a whole function. Give only its name");
	if (spec.condition.length)
		return spec_error(err, spec.condition, true, "--latency takes no condition");
	/* The places whose returns can be probed are the ones that can be timed. */
	struct resolution resolution = {
		.file = file, .spec = &spec, .is_latency = true, .probing = probing, .probes = probes
	};
	spec.is_return = true;
	if (!find_sites(&resolution, &spec, &sites, err))
		return false;
	spec.is_return = false;
	vec_for_each(site, &sites)
		if (!add_latency_probes(&resolution, site, err))
			return false;
	return true;
}

void probe_list_free(probe_list *probes)
{
	vec_for_each(probe, probes) {
		free(probe->name);
		vec_free(&probe->places);
		free(probe->fetch_arguments);
		meaning_free(&probe->meaning);
		buffer_free(&probe->filter);
		buffer_free(&probe->sampled_format);
		buffer_free(&probe->sampled_places);
	}
	vec_free(probes);
}
