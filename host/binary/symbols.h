/* The names of a file's code, by address. A zeroed table is empty. */
#pragma once

#include "host/base/vec.h"
#include "host/binary/image.h"

struct symbol {
	uint64_t start, end;
	const char *name; /* In the image that it came from; it may end in @VERSION. */
	uint8_t binding;
	uint8_t mode; /* The mode bits of its value, such as the Thumb bit. */
	bool is_sized, is_exported, is_ifunc;
	const struct symbol *enclosing; /* An earlier one that reaches past this one's start. */
};

struct symbol_table {
	VEC(struct symbol) symbols;
};

/*
 * Reads .symtab and .dynsym of a binary and of its debug file, which may be NULL; both must outlive the
 * table. Of several names for an address the public one stays. A symbol with no size reaches the next.
 * A Go function that has no symbol gets one from Go's own table.
 */
struct symbol_table symbol_table_read(const struct image *binary, const struct image *debug);
void symbol_table_free(struct symbol_table *table);

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address); /* Or NULL. */
