/* The functions of a stripped Go program, from Go's own table. It does not say where an inlined call starts.
 */
#pragma once

#include "host/probe/catalog.h"

/* Adds those that have no symbol in the file. */
void catalog_add_go(struct catalog *catalog, const struct probed_file *file);

/* Warns of the calls of these functions that a probe will miss, because they were inlined. */
void warn_of_inlined_go_calls(const struct probed_file *file, const copy_list *copies);
/* For a function that was not found: fails, with the reason, if it has only inlined calls. */
bool check_not_only_inlined_in_go(const struct probed_file *file, const struct probe_spec *spec,
                                  struct error *err);
