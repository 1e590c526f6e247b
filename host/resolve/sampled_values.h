/*
 * Values that the agent takes from a sample's registers and the top of its stack, so that the kernel fetches
 * nothing. A hardware breakpoint can have no others. Uprobes that need no others can all be one event.
 */
#pragma once

#include "host/resolve/probe.h"

/* Gives each value that cannot be had so a marker. Returns the name of the first, or NULL. */
const char *values_keep_to_sampled(value_list *values, const struct probed_file *file);
bool probe_can_be_sampled(const struct probe *probe);
/* For one that can. `kernel` is the board's, which the file's own `kernel` need not be. */
void probe_use_sampled_values(struct probe *probe, const struct arch *kernel);
