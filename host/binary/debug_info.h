/* One file's DWARF, found by address. The file may be damaged or hostile. */
#pragma once

#include <elfutils/libdw.h>

#include "host/base/vec.h"
#include "host/binary/split_dwarf.h"

struct debug_info;

/*
 * NULL if the image has no readable DWARF. `supplement` is the path of the dwz file that it names, or NULL.
 * The image and the list must outlive it. A unit is indexed, and its .dwo file read, when first asked about.
 */
struct debug_info *debug_info_open(const struct image *image, const char *supplement,
                                   const split_file_list *split_files);
void debug_info_close(struct debug_info *info); /* Accepts NULL. */

/* The unit whose code holds the address. It needs no .debug_aranges, which clang leaves out. */
bool debug_info_unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit);

typedef VEC(Dwarf_Die) die_list;

/*
 * Replaces `scopes` with what holds the address, outermost first: the unit, the function, and then blocks and
 * inlined calls as they nest. It is left empty where there is no DWARF.
 */
void debug_info_scopes_at(struct debug_info *info, uint64_t address, die_list *scopes);

/* Every unit but those of types, with those that they import from the dwz file. Valid until close. */
const die_list *debug_info_units(struct debug_info *info);

#define NO_UNIT SIZE_MAX
size_t debug_info_unit_number(struct debug_info *info, const Dwarf_CU *cu); /* Its place in that list. */

/* It changes whenever the DWARF's files do. 0 if that cannot be known. */
uint64_t debug_info_stamp(const struct debug_info *info);

/* The unit's functions that have code, once for each stretch of it. The caller frees the list. */
die_list debug_info_functions(struct debug_info *info, Dwarf_Die *unit);

/* Linkers move what describes discarded code to 0 or 1, or to the end of the address space. */
bool code_range_is_kept(uint64_t start, uint64_t end);
/* Where a function or an inlined call is entered. False if it has no code, or the linker discarded it. */
bool die_entry_address(Dwarf_Die *die, uint64_t *address);
/* Whether a function or an inlined call can be among its descendants. */
bool die_may_hold_functions(Dwarf_Die *die);

#define MAX_DIE_DEPTH 256 /* Where a walk stops, so that a damaged file cannot exhaust the stack. */

#define die_for_each_child(child, parent)                                                                    \
	for (Dwarf_Die child, *child##_at = dwarf_child(parent, &(child)) ? NULL : &(child); child##_at;     \
	     child##_at = dwarf_siblingof(&(child), &(child)) ? NULL : &(child))
