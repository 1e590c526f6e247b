/* The arguments of an SDT marker: SIZE@OPERAND for each, in the assembler's syntax. */
#pragma once

#include "host/type/types.h"
#include "host/variable/object.h"

/* Counts from 0. False if the marker has no such argument, or the site is no marker. */
bool sdt_operand_locate(const struct probed_file *file, const struct probe_site *site, size_t index,
                        struct object *object, struct type *type);
