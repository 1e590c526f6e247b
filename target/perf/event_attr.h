/* Turns the events of a plan into what perf_event_open takes, and its refusals into advice. */
#pragma once

#include "common/error.h"
#include "target/base/event_state.h"
#include "target/perf/ring.h"

/* Lowers a rate that is above the kernel's limit, with a notice. */
struct perf_event_attr event_attr_for(struct event_info *event);
/* Applies what the user has said of the event, beyond its name. */
void event_attr_modify(struct perf_event_attr *attr, const struct event_request *request);
/* The event that reports mappings, forks, execs, names and exits. */
struct perf_event_attr event_attr_for_tasks(void);

/* After a refusal with this errno, asks for less, if there is less that would still serve. */
bool event_attr_fall_back(struct perf_event_attr *attr, enum event_kind kind, int refusal);
/* Returns false. `tid` is -1 for the whole system, and 0 for ourselves. */
bool event_explain_refusal(const char *name, int tid, int refusal, struct error *err);

/* Returns whether a recording can do without the event. If so it is absent, and the user is told the cost. */
bool event_do_without(struct event_state *event, const char *reason);
/* Does that after a refusal with this errno, if it is such an event. */
bool event_survives_refusal(struct event_state *event, int refusal);
/* Whether the refusal may be that of a counter which cannot leave out the time in the kernel. */
bool event_needs_kernel_time(const struct perf_event_attr *attr, int refusal);
