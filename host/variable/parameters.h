/* A function's parameters, with each element of a C++ pack as one of them. */
#pragma once

#include "host/binary/debug_info.h"

struct parameter {
	Dwarf_Die die; /* The copy's own entry; or the declaration, where the copy leaves it out. */
	bool is_left_out;
	unsigned pack_position; /* From 1; or 0 for one that is in no pack. */
};

typedef VEC(struct parameter) parameter_list;

/* Those of a function or an inlined call, in the order of the source. The caller frees the list. */
parameter_list parameters_of(Dwarf_Die function);

/* Whether they end in C's `...`. */
bool function_is_variadic(Dwarf_Die function);
