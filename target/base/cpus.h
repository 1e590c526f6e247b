/* The board's CPUs. */
#pragma once

#include "common/util.h"

#define MAX_CPUS 1024

/* `state` is "online" or "present". Without sysfs, both mean those that we may run on. Returns how many. */
size_t list_cpus(const char *state, uint16_t cpus[MAX_CPUS]);
