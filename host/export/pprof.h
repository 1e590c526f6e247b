#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

/* The selected stacks as a gzipped profile.proto, with their weight, and their samples if those were
 * recorded. */
bool export_pprof(FILE *out, const struct selection *selection, struct error *err);
