/* Makes the probe for one site: its name, its values and its condition. */
#pragma once

#include "host/condition/condition.h"
#include "host/resolve/probe.h"

/* One spec, on its way to a list of probes. */
struct resolution {
	struct probed_file *file;
	const struct probe_spec *spec;
	const struct condition *condition; /* Or NULL. */
	const struct probing *probing;
	probe_list *probes;
	bool is_latency;
	bool has_told_of_host_filter, has_told_of_missing_variable;
};

struct site_use {
	enum probe_role role;
	/* Where it goes, if that is not the site: the site of a return is its function's entry. */
	uint64_t address;
	const char *why_no_filter; /* Why the kernel must not apply the condition; or NULL. */
};

/* Whether each hit is to be a call: the site is an entry, and the spec names only a function. */
bool site_means_calls(const struct probe_spec *spec, const struct probe_site *site);

/* Appends it, with no places. It is valid until the next is appended. NULL after a failure. */
struct probe *probe_for_site(struct resolution *resolution, const struct probe_site *site,
                             struct site_use use, struct error *err);
/* Appends one that has no event. */
struct probe *probe_for_agent(struct resolution *resolution);
/* Whether it finds a global from the address of its place, and so can have only one. */
bool probe_depends_on_place(const struct probe *probe);
