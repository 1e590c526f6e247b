/* Single waits, longest first, each with the chain of threads that it led through. */
#pragma once

#include "host/history/wait_list.h"

/* They fail unless every input has switches. */
bool describe_waits(struct buffer *out, const struct overview *overview, struct history *history,
                    struct wait_choice choice, struct error *err);
bool describe_waits_json(struct buffer *out, const struct overview *overview, struct history *history,
                         struct wait_choice choice, struct error *err);
