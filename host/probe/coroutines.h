/* A C++ coroutine is called once. Other functions of its name then resume it and destroy it. */
#pragma once

#include <elfutils/libdw.h>

#include "common/util.h"

bool symbol_continues_coroutine(const char *symbol);
/* The same for an inlined call, which has no symbol. */
bool call_continues_coroutine(Dwarf_Die *call, Dwarf_Die *caller);
/* Whether it is the function, with no line of its own, in which gcc puts the body of the coroutine. */
bool function_is_body_of(Dwarf_Die *function, Dwarf_Die *coroutine);
