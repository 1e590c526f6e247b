/*
 * The probes that follow a function's calls. Returns are seen at the function's own exits. The kernel's
 * return probe, which changes the return address, is left for a function whose exits cannot be found.
 */
#pragma once

#include "host/resolve/site_probe.h"

/* A return_check, whose context is the resolution. */
bool returns_can_be_probed(void *context, const struct probe_site *site, struct error *refusal);

/* `site` is a return that has passed that check. */
bool add_return_probes(struct resolution *resolution, const struct probe_site *site, struct error *err);
bool add_latency_probes(struct resolution *resolution, const struct probe_site *site, struct error *err);
/* One hit for each call, even of a function whose first instruction is the top of a loop. */
bool add_entry_probes(struct resolution *resolution, const struct probe_site *site, struct error *err);
/* The site just as it is, and so the kernel's return probe for a return. */
bool add_single_probe(struct resolution *resolution, const struct probe_site *site, enum probe_role role,
                      struct error *err);
