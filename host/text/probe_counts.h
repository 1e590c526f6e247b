/* How often each probe of a recording was hit. */
#pragma once

#include "host/base/json.h"
#include "host/profile/overview.h"

/* Whether the hits of several probes are all that there is to show. */
bool probe_counts_are_the_report(const struct overview *overview);
/* A table under a header, with the most hits first. Probes under `min_percent` of the hits are left out. */
void describe_probe_counts(struct buffer *out, const struct overview *overview, double min_percent);
/* An array of those that have hits, in the same order. */
void write_probe_counts(struct json *json, const char *key, const struct overview *overview);
