/* Where the time of some calls went, what held them up, and what the other threads did meanwhile. */
#pragma once

#include "host/history/call_choice.h"

/* Rows of less than `min_percent` of their table are left out. */
void describe_slow_calls(struct buffer *out, const struct overview *overview, struct history *history,
                         struct call_choice choice, double min_percent);
void describe_slow_calls_json(struct buffer *out, const struct overview *overview, struct history *history,
                              struct call_choice choice);
