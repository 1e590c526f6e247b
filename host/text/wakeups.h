/* `report --wakeups`. */
#pragma once

#include "host/history/wakeups.h"

/* It fails unless every input has switches. */
bool describe_wakeups(struct buffer *out, const struct overview *overview, const struct history *history,
                      bool as_json, struct error *err);
