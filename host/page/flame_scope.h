/* Which part of a recording a page holds, and when that recording began. */
#pragma once

#include "host/base/json.h"
#include "host/history/call_choice.h"

/* Writes the members "filters" and "clock". assets/flame-profile.js describes them. */
void flame_scope_json(struct json *json, const struct overview *overview, struct call_choice during);
