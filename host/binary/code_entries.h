/*
 * Lists the entries of a unit that have code. Most entries describe types, and this steps over those many
 * times faster than libdw. The unit may be damaged or hostile.
 */
#pragma once

#include "host/binary/debug_info.h"

/* A function or an inlined call that has addresses, though the linker may have discarded them. */
struct code_entry {
	Dwarf_Die die;
	bool is_inlined;
	/* Entries of a unit with the same one have the same names and function_origin. 0 says nothing. */
	uint64_t origin_key;
};

struct code_entries {
	VEC(struct code_entry) list; /* In the unit's order. */
	size_t unit_size;            /* In bytes, from the unit's own entry on. */
};

/*
 * Replaces `entries` with those that a walk by die_may_hold_functions would meet. A damaged unit gives those
 * before the damage, and false.
 */
bool code_entries_read(Dwarf_Die *unit, struct code_entries *entries);
