/* One number in a process's `status`. That has no bound on its length, since it lists all the groups. */
#pragma once

#include "common/util.h"

/* `label` is as "VmSwap:\t". 0 if there is no such line. */
uint32_t status_field(uint32_t pid, const char *label);
bool has_seccomp_filter(uint32_t pid);
