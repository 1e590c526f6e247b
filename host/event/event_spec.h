/* One event as it is written after -e, in perf's syntax. */
#pragma once

#include "common/error.h"
#include "common/plan.h"
#include "host/base/vec.h"

/* It owns its strings. */
struct event_spec {
	char *name; /* As it was written, or as a `name` term says. */
	/* Its `name` and `tracepoint` are not set. A frequency or a period is there only if a term gave it.
	 */
	struct event_request request;
	char *tracepoint;  /* "group:name", which may be a glob; or NULL. */
	char *pmu, *terms; /* Of "PMU/TERMS/", until the board has told what they mean; else NULL. */
	bool asks_for_precision;
};

typedef VEC(struct event_spec) event_spec_list;

/* Appends the events of a list. A comma between slashes does not part them. */
bool event_specs_parse(const char *text, event_spec_list *specs, struct error *err);
void event_specs_free(event_spec_list *specs);

bool event_spec_is_glob(const struct event_spec *spec);
/* Applies one of the terms that every event takes, such as period=1000. `*is_known` is false for any other.
 */
bool event_spec_take_term(struct event_spec *spec, const char *term, const char *value, bool *is_known,
                          struct error *err);
/* Decimal, or hexadecimal after 0x. No value means 1. */
bool event_term_number(const char *term, const char *value, uint64_t *number, struct error *err);
