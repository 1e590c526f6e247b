/*
 * Go's table of functions, pclntab, from release 1.13 on: names, lines, inlined calls and frame sizes. The
 * runtime needs it, so stripping leaves it in place. It may be damaged, and then a look-up finds nothing.
 */
#pragma once

#include "host/binary/image.h"

/* Far more than the compiler nests. It ends a loop in a damaged table. */
#define MAX_GO_INLINE_DEPTH 64

struct go_table;

/* Every string lies in the image. */
struct go_function {
	uint64_t entry, end;
	const char *name; /* A wrapper between Go's two calling conventions has the name of what it wraps. */
	uint32_t argument_size; /* On the stack, results included. */
	bool may_write_sp;      /* In a way that its frame sizes do not show. */
	uint64_t record;        /* Where it is in the table. */
};

struct go_line {
	const char *file; /* NULL when not known. */
	unsigned line;
};

struct go_inlined_call {
	const char *name;
	uint64_t caller_address; /* An instruction of the caller that has the line of the call. */
};

/*
 * The image must outlive it. Gives NULL and succeeds for a file with no Go code. Fails for one whose table
 * is missing, damaged, or of an unknown layout.
 */
bool go_table_open(const struct image *image, struct go_table **out, struct error *err);
void go_table_close(struct go_table *table); /* Accepts NULL. */

/* These accept a NULL table, which is empty. Functions are in the order of their addresses. */
size_t go_function_count(const struct go_table *table);
/* False for C code, which Go's linker lists without describing it. */
bool go_function_by_index(const struct go_table *table, size_t index, struct go_function *out);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out);
/* The first that has the name and is no wrapper. It reads every name. */
bool go_function_named(const struct go_table *table, const char *name, struct go_function *out);

bool go_is_assembly(const struct go_table *table, const struct go_function *function);
/* Whether the compiler wrote it, as it does a wrapper. */
bool go_is_generated(const struct go_table *table, const struct go_function *function);

/* How far the stack pointer is below its value at the entry. Negative when not known. */
int64_t go_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address);
/* In the innermost function there. */
struct go_line go_line_at(const struct go_table *table, const struct go_function *function, uint64_t address);
/* The innermost call that was inlined at the address. Ask again at its `caller_address` for the next. */
bool go_inlined_call_at(const struct go_table *table, const struct go_function *function, uint64_t address,
                        struct go_inlined_call *out);
/* The calls that were inlined into the function are numbered from 0. */
size_t go_inlined_call_count(const struct go_table *table, const struct go_function *function);
bool go_inlined_call_by_index(const struct go_table *table, const struct go_function *function, size_t index,
                              struct go_inlined_call *out);
