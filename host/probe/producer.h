/* What a unit's DW_AT_producer tells of how it was compiled. */
#pragma once

#include <elfutils/libdw.h>

#include "common/util.h"

struct producer {
	bool is_clang, is_gcc;
	/* These are false unless it is gcc, and recorded its flags. Both need optimization. */
	bool marks_statements; /* is_stmt is at the start of each copy of a statement, and nowhere else. */
	bool tracks_variables; /* A variable that has one register holds it from the function's entry on. */
};

struct producer producer_of(Dwarf_Die *unit);
