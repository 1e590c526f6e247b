/* report --leaks. */
#pragma once

#include "host/profile/profile.h"

/* The selection must be of live memory, from a ledger that keeps trends. */
void describe_leaks(struct buffer *out, const struct selection *selection);
void describe_leaks_json(struct buffer *out, const struct selection *selection);
