/* Tells which units of a file's DWARF must be read to find every copy of a function. */
#pragma once

#include "host/base/map.h"
#include "host/probe/name_pattern.h"
#include "host/probe/site.h"

/* From the cache, or else from one pass over the DWARF, which the file must have. */
struct name_index *name_index_open(const struct probed_file *file);
void name_index_close(struct name_index *index); /* Accepts NULL. */

/* The part of the DWARF that some names need. */
struct dwarf_selection {
	bool *units;        /* As in debug_info_units. */
	struct map origins; /* The function_origin of each copy, as a key. */
};

/*
 * Adds each copy with that name, whatever its parameters, and the units that have or declare it. The pattern
 * must have an identifier. It may add too much, and never too little. Returns false if the DWARF is too
 * damaged to tell.
 */
bool name_index_select(const struct name_index *index, const struct name_pattern *pattern,
                       struct dwarf_selection *selection);
