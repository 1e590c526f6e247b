/* One hit's values as text. */
#pragma once

#include "host/hit/reading.h"

/* Appends NAME=VALUE for each. Only a NUL is escaped, and in a string the quote and the backslash. */
void hit_print_values(const struct hit *hit, const value_list *values, const char *separator,
                      struct buffer *out);
