/* A value to read at a probe: how the kernel or a BPF program gets at it, and what its bits mean. */
#pragma once

#include "host/probe/site.h"

/* The kernel's limits. */
#define MAX_DEREFERENCES 14
#define MAX_ARRAY_ELEMENTS 64
#define MAX_FIELD_NAME 32

enum fetch_base {
	FROM_REGISTER,
	FROM_CONSTANT,
	FROM_SITE, /* The run-time address of the probed instruction, which is how a global is reached. */
};

/*
 * Starts with the base, and for each offset in turn reads memory at what it has plus that offset. Every read
 * but the last is of a pointer. The last, or a register on its own, gives `size` bytes.
 */
struct fetch {
	enum fetch_base base;
	const struct arch_register *reg; /* From the kernel's table. */
	uint64_t constant;
	int64_t offsets[MAX_DEREFERENCES];
	size_t depth;
	uint8_t size;       /* 1, 2, 4 or 8. */
	bool starts_safely; /* The first read is of a stack slot or a global, and cannot fault. */

	/* Only in what is read back from a note. */
	char field[MAX_FIELD_NAME + 1];
	char guard[MAX_FIELD_NAME + 1]; /* The string field that is empty after a fault, or "". */
	bool faults_as_zero;            /* Any other number shows that there was no fault. */
};

enum value_kind {
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_POINTER, /* Or anything else to show in hexadecimal. */
	VALUE_FLOAT,
	VALUE_STRING,      /* Its first part ends at the first character. Any second part is its length. */
	VALUE_UNAVAILABLE, /* `marker` says why. */
};

struct enumerator {
	char *name;
	uint64_t value;
};

/*
 * A number is put together in this order: its parts, lowest first; plus `addend`; `bit_count` bits from
 * `bit_offset`; extended to 64 bits, with its sign if it is VALUE_SIGNED.
 */
struct probe_value {
	char *name;
	enum value_kind kind;
	const char *marker; /* Such as "optimized out". */
	struct fetch parts[2];
	size_t part_count;
	uint64_t addend;
	uint8_t bit_offset, bit_count;
	size_t element_count;   /* Not 0 for an array in memory, whose first element the rest describes. */
	bool has_more_elements; /* Than the kernel can fetch. */
	uint64_t string_limit;  /* The size of the array that holds a string; 0 behind a pointer. */
	VEC(struct enumerator) enumerators;
	char *marker_storage; /* Behind `marker`, if it came from a note. */
};

typedef VEC(struct probe_value) value_list;

/* Appends one value; or any number for $params, $vars, or a whole structure. */
bool values_resolve(struct probed_file *file, const struct probe_site *site,
                    const struct spec_argument *argument, value_list *values, struct error *err);
/* Appends what a site gives when its spec names no argument: an SDT marker's own. */
bool values_by_default(struct probed_file *file, const struct probe_site *site, value_list *values,
                       struct error *err);
void value_list_free(value_list *values);

/* Appends a line for each variable in reach: its type and name, and why it cannot be read if it cannot. */
void values_describe(struct probed_file *file, const struct probe_site *site, struct buffer *out);

/* A number as one hit gave it. */
struct value_reading {
	bool is_known; /* False after a fault, or for an unavailable value. */
	uint64_t bits; /* Extended to 64. */
};

/* Makes a number of its parts' bits. */
uint64_t value_assemble(const struct probe_value *value, const uint64_t parts[2]);
/* The low `count` bits, extended to 64. */
uint64_t bits_extend(uint64_t bits, unsigned count, bool is_signed);
