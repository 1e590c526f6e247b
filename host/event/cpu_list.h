/* Lists of CPUs, as perf and sysfs write them: "0,2-3". */
#pragma once

#include "host/base/vec.h"

typedef VEC(uint32_t) cpu_list;

/* Appends those that are new. False for anything else, and for an empty text. */
bool cpu_list_parse(const char *text, cpu_list *cpus);
bool cpu_list_has(const cpu_list *cpus, uint32_t cpu);
