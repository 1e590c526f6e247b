#pragma once

#include "arch/instruction.h"
#include "host/binary/image.h"

/* Where a case starts, with its mode bits. False if the entry is not in the file. */
bool jump_table_case(const struct image *image, const struct jump_table *table, unsigned index,
                     uint64_t *target);
