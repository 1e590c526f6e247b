/* The curves of memory over time, for a flame graph's page. */
#pragma once

#include "host/base/json.h"
#include "host/heap/ledger.h"

/* Writes the member `curves`, which assets/flame-memory.js describes, if there are any. `heap` may be NULL.
 */
void flame_memory_json(struct json *json, const struct overview *overview, const struct heap_ledger *heap);
