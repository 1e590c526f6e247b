/* The namespaces and classes that qualify a C++ name. */
#pragma once

#include "host/binary/debug_info.h"

/*
 * Those around the declaration of a type or a function, outermost first. What is local to a function has that
 * function's. It walks the unit. The caller frees the list.
 */
die_list enclosing_scopes(Dwarf_Die die);
