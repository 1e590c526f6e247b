/* A function's arguments at its first instruction, and its result after its last. */
#pragma once

#include "host/variable/frame.h"

/*
 * Unoptimized code's DWARF names slots that the prologue has yet to fill. The calling convention stands in
 * for it, but only where it certainly applies.
 */
struct object call_argument(const struct site_frame *frame, Dwarf_Die *parameter);

#define MAX_ARGUMENT_WORDS 32

/* Where the convention puts an argument, from 0, if it and all before it are integers of one word. */
struct object call_word(const struct site_frame *frame, size_t index);

/* Without DWARF, it is taken to be one word. */
struct object call_result(const struct site_frame *frame);
