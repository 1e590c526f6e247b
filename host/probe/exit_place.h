/* Where the probe for one return instruction goes, and what the stack is like there. */
#pragma once

#include "host/base/map.h"
#include "host/probe/exits.h"

/*
 * On the return itself; or, if the kernel refuses that, on the last instruction before it at which the result
 * is in place. `jump_targets` has each address that the function jumps to. False if there is no such place.
 */
bool exit_place(struct probed_file *file, uint64_t return_at, uint64_t function_start,
                const struct map *jump_targets, struct function_exit *out);
