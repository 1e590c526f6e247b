#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

/* The shown event's stacks as a gzipped profile.proto, with their weight, and their samples if those were
 * recorded. */
bool export_pprof(FILE *out, const struct profile *profile, const struct overview *overview,
                  const struct weight *weight, struct error *err);
