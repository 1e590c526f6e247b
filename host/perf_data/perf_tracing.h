/* The tracing data of a perf.data: a copy of the tracefs formats of its tracepoints. */
#pragma once

#include "host/perf_data/perf_events.h"

/* Gives each tracepoint its format, and a name if it has none. False if the data is damaged. */
bool perf_tracing_read(struct cursor data, struct perf_events *events);
