/* The kernel's trace events. */
#pragma once

#include "common/error.h"

#define TRACEFS_PLACE "/sys/kernel/tracing"

/* Where tracefs is mounted, or NULL. */
const char *tracefs_find(void);
/* Where tracefs is, after mounting it if need be; NULL on failure. */
const char *tracefs_path(struct error *err);
/* For "group:name", gives the id that perf_event_open takes, and the format, which the caller frees. */
bool tracefs_describe(const char *event, uint64_t *id, char **format, struct error *err);
