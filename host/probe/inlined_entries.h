/* The optimizer may copy the start of an inlined call, and DWARF has room for only one entry. */
#pragma once

#include "host/probe/catalog.h"

typedef VEC(uint64_t) entry_list;

/* The other addresses where the call is entered. Only GCC marks them. */
entry_list further_entries(struct probed_file *file, const struct function_copy *call);
