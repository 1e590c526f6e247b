/* Probes that are hardware breakpoints. */
#pragma once

#include "host/resolve/probe_plan.h"
#include "host/resolve/site_probe.h"

bool add_breakpoint_probe(struct resolution *resolution, const struct probe_site *site, struct error *err);
/* One for each place. */
size_t breakpoints_needed(const struct probe_plan *probes);
/* After probe_plan_finish: makes the plan ask for them. */
void plan_use_breakpoints(struct probe_plan *probes, struct plan *plan);
