/*
 * A program with no code, which makes a board's loader look up some of a library's symbols. The loader writes
 * their addresses in slots, and then faults at one more relocation, before it has run any constructor.
 */
#pragma once

#include "host/probe/site.h"

struct stand_in_symbol {
	const char *name, *version; /* The version may be NULL. */
	uint64_t slot;              /* Its address, which stand_in_write sets. */
};

/* Appends the program. `library` is that file's path on the board. */
void stand_in_write(struct buffer *out, const struct probed_file *file, const char *library,
                    struct stand_in_symbol *symbols, size_t count);
