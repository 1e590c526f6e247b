/* Reduces a type to what a calling convention asks about it. */
#pragma once

#include "arch/calling.h"
#include "host/type/types.h"

struct passed_type type_as_passed(const struct probed_file *file, struct type type);
/*
 * Whether a parameter of this class is really its address, and a result goes where the caller says. clang's
 * DWARF tells. With gcc's, it is known only of a class that is or holds a library's owner of memory.
 */
bool type_is_passed_by_address(const struct probed_file *file, struct type type);
