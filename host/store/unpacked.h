/* Unpacking large compressed DWARF takes longer than most commands' own work, so the cache keeps the result.
 */
#pragma once

#include "host/binary/image.h"

/* Has the image's compressed DWARF read from the file at `path`, or else unpacks it and writes that file. */
void unpack_dwarf_once(const struct image *image, const char *path);
/* Whether it has enough of it for that to pay. */
bool has_much_packed_dwarf(const struct image *image);
