/* Resolved probes as part of a plan. */
#pragma once

#include "host/resolve/probe.h"

typedef VEC(struct event_request) event_request_list;

/* A zeroed one is empty. The plan borrows from it. */
struct probe_plan {
	VEC(struct file_request) files;
	VEC(struct probed_file *) opened; /* One for each of `files`. It closes them. */
	probe_list probes;
	VEC(struct buffer) notes;
	VEC(struct probe_request) requests;
	struct buffer breakpoints;
};

/* Appends the probes' events, which are recorded as `template` says, and points the plan at everything. */
bool probe_plan_finish(struct probe_plan *probes, const struct event_request *template,
                       event_request_list *events, struct plan *plan, struct error *err);
void probe_plan_free(struct probe_plan *probes);
