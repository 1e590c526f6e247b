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
	VALUE_ABSENT,      /* An empty optional. `marker` is the word for it. */
	/* These have no parts, and are made of their operands. */
	VALUE_DISTANCE, /* How many elements lie between two pointers. */
	VALUE_CHOICE,   /* One of two values, by whether a number is above `threshold`. */
	VALUE_BUFFER,   /* Numbers or characters in a row, of which a window is fetched. */
	VALUE_LIST,     /* Elements that are fetched one by one. */
	VALUE_RECORD,   /* Members, each with its name. */
};

/* What the operands of each kind are. */
enum {
	DISTANCE_END,
	DISTANCE_START,
	DISTANCE_EXTRA, /* It is added. */
	DISTANCE_OPERANDS
};
enum {
	CHOICE_NUMBER,
	CHOICE_IF_ABOVE,
	CHOICE_OTHERWISE,
	CHOICE_OPERANDS
};
enum {
	BUFFER_LENGTH,
	BUFFER_START,
	BUFFER_ELEMENT, /* A constant, which only tells how to print one. */
	BUFFER_WINDOW   /* This and the rest: numbers and arrays that follow one another in memory. */
};
enum {
	LIST_LENGTH,
	LIST_ELEMENTS
};

/* A window starts this far before the first element, where there is most often a byte that is not 0. */
#define WINDOW_LEAD 8
#define MAX_WINDOW 256           /* Bytes, after the lead. */
#define LONGEST_LENGTH INT32_MAX /* More is taken for a negative number, or for rubbish. */

struct enumerator {
	char *name;
	uint64_t value;
};

typedef VEC(struct probe_value) value_list;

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

	/* A condition's VALUE_STRING has one: its start as a buffer, for when it is too long to fetch. */
	value_list operands;
	uint64_t threshold;
	uint64_t stride; /* Of a distance's or a buffer's elements, in bytes; 0 if they are bits. */
	bool is_text;    /* Of a buffer, whose `element_count` is the most that it shows. */
	bool is_window;  /* So it needs no guard. Not in what is read back from a note. */
};

/* Appends one value; or any number for $params, $vars, or a whole structure. */
bool values_resolve(struct probed_file *file, const struct probe_site *site,
                    const struct spec_argument *argument, value_list *values, struct error *err);
/* Appends what a site gives when its spec names no argument: an SDT marker's own. */
bool values_by_default(struct probed_file *file, const struct probe_site *site, value_list *values,
                       struct error *err);
/* As values_resolve, for a condition that compares the argument with `length` bytes of text. */
bool values_resolve_text(struct probed_file *file, const struct probe_site *site,
                         const struct spec_argument *argument, size_t length, value_list *values,
                         struct error *err);
void value_free(struct probe_value *value);
void value_list_free(value_list *values);
#define AUTO_VALUES __attribute__((cleanup(value_list_free)))

/* Frees all but its name and enumerators, which a condition may need. */
void value_give_up(struct probe_value *value, const char *marker);
/* What it is when every choice goes well. */
const struct probe_value *value_outcome(const struct probe_value *value);
/* Whether it, or any operand, finds something from the site's address; with `in_memory`, by reading there. */
bool value_uses_site(const struct probe_value *value, bool in_memory);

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
