/* How libstdc++, libc++ and Go lay out the types that stand for a text, a list, a pointer or nothing. */
#pragma once

#include "host/type/types.h"

enum library_kind {
	LIBRARY_NONE,
	LIBRARY_SEQUENCE, /* A string, view, vector, span or slice. `data` is where its pointer is. */
	LIBRARY_ARRAY,    /* `data` is where the elements are. */
	LIBRARY_OPTIONAL, /* `data` is where the value is, and `length` where its flag is. */
	LIBRARY_POINTER,  /* `data` is where the plain pointer is. */
};

/* What a sequence's `length` is. */
enum length_form {
	LENGTH_STORED,      /* Where a word counts the elements. */
	LENGTH_FIXED,       /* The count itself. */
	LENGTH_TO_END,      /* Where a pointer to the end is. */
	LENGTH_TO_END_BIT,  /* The same, and after it 32 bits count the bits in the word that it points at. */
	LENGTH_BEFORE_DATA, /* How far before the first element a word counts them. */
};

/* libc++ keeps a short string in the object. One byte has its length in 7 bits, and a flag for a long one. */
struct short_form {
	uint64_t capacity; /* 0 for a type that has no such form. */
	uint64_t data, byte;
	unsigned length_bit, is_long_bit;
};

struct library_type {
	enum library_kind kind;
	/* For LIBRARY_ARRAY the array, or void if it is empty. For LIBRARY_POINTER the pointer. */
	struct type inner;
	uint64_t data, length;
	enum length_form length_form;
	struct short_form short_form;
	bool is_text, is_bits;
	bool owns_memory; /* So it has a destructor. */
};

/* LIBRARY_NONE for any other type, and for one whose layout DWARF does not settle. */
struct library_type library_type_of(const struct probed_file *file, struct type type);
