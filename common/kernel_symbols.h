/* The kernel's function names, read once, since the rings would overflow during a later read. */
#pragma once

#include "common/buffer.h"

/* Longer names are cut. */
#define KERNEL_NAME_SIZE 256

struct kernel_symbol {
	uint64_t start, end;
	char name[KERNEL_NAME_SIZE];
	const char *module;
	size_t index; /* Below the table's count. */
};

/* Packed, for it would otherwise be most of the agent's memory. A zeroed table is empty. */
struct kernel_symbols {
	struct buffer groups, bytes;
	size_t count;
	size_t ordered_groups; /* The first so many, which are the kernel proper, rise and do not overlap. */
};

/* Set `symbols`, which is empty, and zero the rest. */
struct kernel_symbol_loader {
	struct kernel_symbols *symbols;
	struct symbol_group *group;
	uint64_t last_address;
	char last_name[KERNEL_NAME_SIZE];
	size_t hidden_count;
};

/* Takes one line's fields. `module` is "" or "[NAME]", and is changed. False when no more lines are wanted.
 */
bool kernel_symbols_add(struct kernel_symbol_loader *loader, uint64_t address, char type, const char *name,
                        char *module);
/* After the last line. The table is emptied unless it is whole. */
void kernel_symbols_finish(struct kernel_symbols *symbols, bool has_read_all);

/* Adopts a descriptor of /proc/kallsyms. The table stays empty if the kernel hides its addresses. */
void kernel_symbols_load(struct kernel_symbols *symbols, int fd);
void kernel_symbols_free(struct kernel_symbols *symbols);
/* Takes some microseconds, so remember the addresses that recur. */
bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *out);

/*
 * Entry code calls a function with a made-up return address, which is the start of a symbol such as arm32's
 * ret_fast_syscall. Unlike after a call, the byte before it has nothing to do with the frame.
 */
bool kernel_name_is_return_point(const char *name);
/* Replaces a symbol with the one that follows it, and returns whether that is such a place. */
bool kernel_symbols_next_is_return_point(const struct kernel_symbols *symbols, struct kernel_symbol *symbol);
