/* Reduces a type to what a calling convention asks about it. */
#pragma once

#include "arch/calling.h"
#include "host/variable/types.h"

struct passed_type type_as_passed(struct type type);
/* Whether DWARF says that a parameter of this class is really its address. Only clang says so. */
bool type_is_passed_by_address(struct type type);
