/* A DIE's attributes. These look through DW_AT_abstract_origin and DW_AT_specification. */
#pragma once

#include <elfutils/libdw.h>

#include "common/util.h"

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
bool die_flag(Dwarf_Die *die, unsigned attribute);
/* Leaves `*out` alone if there is none. */
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out);
