/* Puts files on the board's disk. Each appears whole or not at all. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

/* False with errno on failure. */
bool replace_file(int folder, const char *name, const struct buffer *contents, unsigned mode);
bool install_own_copy(const char *path, struct error *err);
/* It leaves an equal file as it is. */
bool install_library(const char *path, struct cursor contents, struct error *err);
