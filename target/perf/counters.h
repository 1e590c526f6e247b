/* Finds out hardware counters that open but do not work. */
#pragma once

#include "target/perf/events.h"

/* Fails if a counter should have given a sample by now, and none has been taken from the rings. */
bool counters_check(const struct events *events, struct error *err);
