/* Tells xassist of picked blocks and anonymous mappings, and of their ends. */
#pragma once

#include "target/heap/link.h"

#pragma GCC visibility push(hidden)

static inline struct heap_bucket *bucket_of(const struct heap_link *link, word address)
{
	/* Neighbours get neighbouring buckets, so a small heap touches few pages of them. */
	uint32_t hash = (uint32_t)((address >> 4) + (address >> 13) * 37);
	return (struct heap_bucket *)((char *)link_header(link) + HEAP_HEADER_SIZE) +
	       (hash & link->bucket_mask);
}

void report_block(word address, word size);

/* If the block was picked, returns its node, which nobody else then finds; or 0. */
uint32_t claim_block(word address);
/* One of these two follows. */
void report_free(word address, uint32_t node);
void keep_block(uint32_t node);

/* `remapped` is the range that mremap moved, or empty. */
void report_map(word address, word size, struct heap_range remapped);
void report_unmap(word address, word size);

#pragma GCC visibility pop
