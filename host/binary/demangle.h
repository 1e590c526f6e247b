/* C++ and Rust names as people write them. */
#pragma once

#include "common/util.h"

enum demangle_form {
	DEMANGLE_NAME,      /* ns::Box<int>::put */
	DEMANGLE_SIGNATURE, /* ns::Box<int>::put(int) const; never with a return type. */
};

/* A string to free, or NULL if `name` is not mangled. An @VERSION and a clone's suffix are left out. */
char *demangle(const char *name, enum demangle_form form);

/* How much of a symbol's name comes before any @VERSION, and any suffix such as .isra.0 or .cold. */
size_t symbol_stem_length(const char *name);

/* Whether the compiler made it to do part of another function's work, or to pass a call on to one. */
bool symbol_is_fragment(const char *name);
/* Whether it is the unlikely part of a function, or one of its blocks, which is jumped to and never called.
 */
bool symbol_is_cold(const char *name);
