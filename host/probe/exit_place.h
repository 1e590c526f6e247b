/* Where the probe for one return instruction goes, and what the stack is like there. */
#pragma once

#include "host/base/map.h"
#include "host/probe/exits.h"

/*
 * On the return itself; or, if the kernel refuses that, on the last instruction before it that the kernel
 * takes. With `needs_values`, the result and memory must be there as the caller will find them.
 * `jump_targets` has each address that the function jumps to. False if there is no such place.
 */
bool exit_place(struct probed_file *file, uint64_t return_at, uint64_t function_start,
                const struct map *jump_targets, bool needs_values, struct function_exit *out);
