#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

/* One sorted line for each distinct stack of that event: "COMM;outermost;...;innermost COUNT". */
void export_folded(FILE *out, const struct profile *profile, const struct event *event,
                   const struct weight *weight);
