/* The environment of a watched process. */
#pragma once

#include "common/util.h"

/*
 * "NAME=VALUE" as the process started with it; or NULL. With pid 0 it is ours, which a command inherits too.
 * The caller frees it.
 */
char *environment_setting(uint32_t pid, const char *name);
