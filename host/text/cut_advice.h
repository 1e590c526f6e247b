/* Why stacks were cut, and what can be done about it. docs/cut-stacks.md has the long form. */
#pragma once

#include "host/profile/overview.h"

/* Appends "REASON, in FILE: ADVICE", made harmless, for the tally's stacks that have this `end`. */
void describe_cut(struct buffer *out, const struct overview *overview, const struct stack_tally *tally,
                  enum stack_end end);
