/* What DWARF says of a function's origin and its place in the source. The DIEs may be damaged or hostile. */
#pragma once

#include "host/binary/debug_info.h"

#define MAX_ORIGIN_STEPS 16 /* As in libdw. */

/* The declaration that every copy of a function leads to. */
Dwarf_Die function_origin(Dwarf_Die die);
const char *die_linkage_name(Dwarf_Die *die); /* Its own or its origin's; or NULL. */
unsigned function_first_line(Dwarf_Die *die); /* 0 if it is not known. */

/* Each of these reads its unit's line table, the first time. */

/* As the unit names it, perhaps from the folder that it was compiled in; NULL if it is not known. */
const char *function_source(Dwarf_Die *die);
/* A path of the unit's, so that it needs no other folder. Free it. */
char *unit_whole_path(Dwarf_Die *unit, const char *path);
/* The whole path of an entry in the unit's table of files, to free; or NULL. */
char *unit_file_path(Dwarf_Die *unit, uint64_t index);
/* The same for DW_AT_decl_file or DW_AT_call_file. */
char *die_file_path(Dwarf_Die *die, unsigned attribute_name);

/* The unit that stays in the program when DWARF is split; any other is its own. */
Dwarf_Die unit_skeleton(Dwarf_Die *unit);
