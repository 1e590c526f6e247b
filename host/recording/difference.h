/* The `diff` of docs/internals/format.md: a number that is small whenever its magnitude is. */
#pragma once

#include "common/cursor.h"

/* A negative one is modulo 2^64. */
static inline uint64_t unfold_difference(uint64_t folded)
{
	return folded >> 1 ^ -(folded & 1);
}

static inline uint64_t read_difference(struct cursor *cur)
{
	return unfold_difference(cursor_varint(cur));
}
