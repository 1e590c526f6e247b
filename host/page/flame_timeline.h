/* The lanes of a flame graph page's timeline. Their size is bounded: the shortest spans and calls are merged.
 */
#pragma once

#include "host/base/json.h"
#include "host/history/call_choice.h"

/* Writes an object, or null if no thread that passes the filters has spans or calls.
 * assets/flame-lanes.js describes it. */
void flame_timeline_json(struct json *json, const char *key, const struct history *history,
                         struct call_choice during);
