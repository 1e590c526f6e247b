/* Finds the units that may name a function, by their bytes. That is many times faster than decoding them. */
#pragma once

#include "host/binary/debug_info.h"

/*
 * Sets `marks[i]` for each of `units` that may have an entry called `identifier`, with or without template
 * arguments. It may mark too many, and never too few. Returns false if the DWARF is of a kind where it cannot
 * tell: one whose units take their names from other units or files, as after LTO, dwz or -gsplit-dwarf.
 */
bool mark_units_naming(const struct image *image, const die_list *units, const char *identifier, bool *marks);
