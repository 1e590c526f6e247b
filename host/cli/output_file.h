/* The file that a reading command writes, or stdout. */
#pragma once

#include <stdio.h>

#include "host/cli/reading.h"

/* Whether both paths lead to one file. */
bool is_same_file(const char *a, const char *b);
/* Refuses a path that is one of the inputs. Call it before reading them. */
bool output_check(const char *path, const struct reading *reading, struct error *err);
/* "-" is stdout. Call it after reading, so that a bad input leaves an earlier output alone. */
bool output_open(const char *path, FILE **out, struct error *err);
/* Fails if anything could not be written. */
bool output_close(FILE *out, const char *path, struct error *err);
/* Opens, writes and closes. A buffer that ran out of memory is an error, and leaves the file alone. */
bool output_write(const char *path, const struct buffer *contents, struct error *err);
