/* Where the bytes of a program's object are at a site, in terms that a probe can follow. */
#pragma once

#include "host/variable/unavailable.h"
#include "host/variable/value.h"

#define MAX_PIECES 16

/* A number that a probe can compute: what the fetch gives, plus the addend. */
struct formula {
	const char *marker; /* Not NULL if it cannot, after all. */
	struct fetch fetch;
	uint64_t addend;
	bool is_safe_address; /* It points into the frame or the file. */
};

struct piece {
	uint64_t size;     /* In bytes; UINT64_MAX when it is the whole object. */
	bool is_in_memory; /* The formula is its address, not its contents. */
	struct formula formula;
};

struct object {
	struct piece pieces[MAX_PIECES];
	size_t piece_count;
	uint64_t offset; /* Of the part that is meant. It wraps, for a negative index. */
};

struct formula formula_missing(const char *marker);
struct formula formula_constant(uint64_t value);
bool formula_is_constant(const struct formula *formula);
struct formula formula_register(const struct probed_file *file, unsigned dwarf_number, uint64_t addend);
/* The run-time address of what the file has at `address`. */
struct formula formula_file_address(const struct probed_file *file, const struct probe_site *site,
                                    uint64_t address);
/* The `size` bytes at an address. */
struct formula formula_read(const struct probed_file *file, struct formula address, unsigned size);

struct object object_missing(const char *marker);
struct object object_at(struct formula address);
struct object object_holding(struct formula contents);

/* Why none of it can be read, or NULL. */
const char *object_marker(const struct object *object);
/* A missing formula if it is not in memory. */
struct formula object_address(const struct object *object);
/* The pointer that it holds. */
struct formula object_pointer(const struct probed_file *file, const struct object *object);
/* Sets the parts, addend and bit range of `value` to read these bits. Returns a marker, or NULL. */
const char *object_read(const struct probed_file *file, const struct object *object, uint64_t bit_offset,
                        unsigned bit_count, struct probe_value *value);
