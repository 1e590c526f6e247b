/* The lanes of a flame graph page's timeline. Their size is bounded: the shortest spans and calls are merged.
 */
#pragma once

#include "host/base/escape.h"
#include "host/history/replay.h"

/* Appends a JSON object, or null if no thread that passes the filters has spans or calls.
 * assets/flame-lanes.js describes it. */
void flame_timeline_json(struct buffer *out, const struct history *history, struct call_choice during);
