/* Tells which units of a file's DWARF must be read to find every copy of a function. */
#pragma once

#include "host/probe/name_pattern.h"
#include "host/probe/site.h"

/* From the cache, or else from one pass over the DWARF, which the file must have. */
struct name_index *name_index_open(const struct probed_file *file);
void name_index_close(struct name_index *index); /* Accepts NULL. */

/*
 * Sets the marks, as in debug_info_units, of each unit that has or declares a copy with that name, whatever
 * its parameters. The pattern must have an identifier. It may mark too many, and never too few. Returns false
 * if the DWARF is too damaged to tell.
 */
bool name_index_mark(const struct name_index *index, const struct name_pattern *pattern, bool *marks);
