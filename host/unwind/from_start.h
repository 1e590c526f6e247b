/* A frame's rule from the code that has built it, by following that from the function's start. */
#pragma once

#include "host/unwind/from_returns.h"

/* Each is NULL where the code leaves any doubt. Otherwise the caller frees it. */

/* From a start that a symbol or the CFI gives, with its mode bits. */
struct rule *rule_from_known_start(const struct frame_query *query, uint64_t start);
/* From a place that follows the end of a function, and builds a whole frame. */
struct rule *rule_from_likely_start(const struct frame_query *query, struct code_ahead ahead);
/* From the nearest push of the link register that leads here. The set must have a `prologue_reach`. */
struct rule *rule_from_prologue(const struct frame_query *query, struct code_ahead ahead);

/* Whether a path from a known start can get here with the return address overwritten, and saved nowhere. */
bool link_is_lost_since(const struct frame_query *query, uint64_t start);
