/* What can be probed in a file, for people. Each appends lines of escaped text. */
#pragma once

#include "host/probe/site.h"

/* The functions and SDT markers that match, sorted, each spelled as a spec may spell it. */
bool list_functions(struct probed_file *file, const char *glob, struct buffer *out, struct error *err);
/* The source of FUNC[@FILE], with a number before each line that can be probed. */
bool list_lines(struct probed_file *file, const char *function, struct buffer *out, struct error *err);
/* The variables in reach at each site of a place. */
bool list_variables(struct probed_file *file, const char *place, bool force, struct buffer *out,
                    struct error *err);
