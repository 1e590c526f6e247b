/* A comparison's amounts and verdicts, so that the page says what the table says. */
#pragma once

#include "host/base/json.h"
#include "host/profile/comparison.h"

/* Writes the member "comparison". assets/flame-comparison.js describes it. */
void flame_comparison_json(struct json *json, const struct comparison *comparison);
