/* How long the calls of --latency functions took. */
#pragma once

#include <stdio.h>

#include "host/base/json.h"
#include "host/profile/calls.h"

/* For each function: count, total, p50, p99, max and a histogram. It sorts their durations. */
void latency_print(FILE *out, struct calls *calls);
/* The same as a JSON array. */
void latency_write_json(struct json *json, const char *key, struct calls *calls);
/* One line: start, thread, duration, arguments. */
void latency_print_call(FILE *out, const struct call *call);
