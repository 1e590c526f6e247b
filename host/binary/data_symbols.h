/* Where the linker put a file's variables, by name. Each call is a linear search. */
#pragma once

#include "arch/calling.h"
#include "host/binary/image.h"

/* False unless the tables of this type (SHT_SYMTAB or SHT_DYNSYM) define exactly one such variable. */
bool data_symbol_find(const struct image *image, unsigned table_type, const char *name, GElf_Sym *out);

/* The GOT entry that the loader fills with the variable's address. */
bool data_symbol_got_entry(const struct image *image, const struct calling_convention *calling,
                           const char *name, uint64_t *address);

/* Whether the variable may live in a program that links to this library, and not where the library has it. */
bool data_symbol_may_move(const struct image *image, const char *name);
