/* Why stacks were cut, and what can be done about it. docs/cut-stacks.md has the long form. */
#pragma once

#include "host/profile/overview.h"

/*
 * Appends "in FILE (REASON). WHY. ADVICE.", made harmless, for the tally's stacks that have this `end`.
 * Returns whether it left out any advice.
 */
bool describe_cut(struct buffer *out, const struct overview *overview, const struct stack_tally *tally,
                  enum stack_end end, bool with_advice);
