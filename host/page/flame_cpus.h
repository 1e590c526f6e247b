/* The page's lanes for CPUs. flame-lanes.js describes the data. */
#pragma once

#include "host/base/json.h"
#include "host/history/history.h"

/* The members `cpus`, `cpuUsers` and `cpusFirst`. */
void flame_cpus_json(struct json *json, const struct history *history);
