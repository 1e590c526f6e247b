/* Which of the kernel's functions a segment has announced. */
#pragma once

#include "common/kernel_symbols.h"

#define KERNEL_PAGE_BUCKETS 1024
#define MAX_SEEN_FUNCTIONS 4096

struct seen_function {
	uint64_t start;
	uint32_t size;
	uint16_t next;
};

struct kernel_names {
	struct kernel_symbols symbols;
	struct buffer module_ranges;
	uint8_t *announced; /* A bit for each symbol. */
	/* A search is slow, so its result is listed under the page that was asked for. Index 0 ends a list.
	 */
	uint16_t first_seen[KERNEL_PAGE_BUCKETS], seen_count;
	struct seen_function seen[1 + MAX_SEEN_FUNCTIONS];
};

/* `names` starts zeroed, but for any symbols. False without memory. */
bool kernel_names_prepare(struct kernel_names *names);
/* Adopts a descriptor of /proc/modules, or -1. Without it, a module's last function would seem to go on into
 * a module that is loaded later. */
void kernel_names_bound_modules(struct kernel_names *names, int fd);
void kernel_names_free(struct kernel_names *names);
void kernel_names_begin_segment(struct kernel_names *names);
/* Whether the address is in a function that this segment has yet to announce. From now on it has. */
bool kernel_names_take_new(struct kernel_names *names, uint64_t address, struct kernel_symbol *out);
