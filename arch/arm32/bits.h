/* Fields of ARM and Thumb instructions, and of EXIDX entries. */
#pragma once

#include "arch/arm32/register_list.h"
#include "common/cursor.h"

#define ARM_ALWAYS 0xe
#define THUMB_BIT 1U
#define THUMB_FIRST_WIDE 0xe800 /* From this halfword up, a second one follows. */

static inline uint32_t code_bits(struct cursor code, uint32_t place, size_t width)
{
	cursor_seek(&code, place);
	return (uint32_t)cursor_uint(&code, width);
}

static inline uint32_t field(uint32_t bits, unsigned low, unsigned width)
{
	return bits >> low & ((1U << width) - 1);
}

static inline uint32_t sign_extend(uint32_t bits, unsigned width)
{
	return (bits ^ 1U << (width - 1)) - (1U << (width - 1));
}

static inline uint32_t rotate_right(uint32_t bits, unsigned count)
{
	return count ? bits >> count | bits << (32 - count) : bits;
}

static inline int32_t signed_by(uint32_t magnitude, bool is_positive)
{
	return (int32_t)(is_positive ? magnitude : 0 - magnitude);
}
