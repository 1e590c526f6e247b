/* perf's generic names for the kernel's hardware, cache and software events. */
#pragma once

#include "common/buffer.h"

bool event_from_name(const char *name, uint32_t *perf_type, uint64_t *perf_config);
/* Of a hardware or software event; NULL for any other. */
const char *event_generic_name(uint32_t perf_type, uint64_t perf_config);
/* The names of the hardware and software events, and then of the cache events. False past the last. */
bool event_name_at(size_t index, struct buffer *name);
/* Appends the hardware and software names, separated by commas. */
void event_names_list(struct buffer *out);

/*
 * Where CPUs are of several kinds, perf opens an event on the PMU of each, and names it as in
 * "armv8_cortex_a55/cycles/P". Returns the name that it would have had, "cycles:P", which the caller frees;
 * or NULL if `name` is of no such form.
 */
char *event_name_without_pmu(const char *name);
