/* A function's frame at one instruction. */
#pragma once

#include <string.h>

#include "arch/instruction.h"

#define SHAPE_REGISTERS 16
#define SLOT_SIZE 4

struct frame_shape {
	int32_t size; /* From the base up to the CFA. */
	uint8_t base; /* A DWARF number; NO_REGISTER if the frame is unknown. */
	/*
	 * How many slots below the CFA each register's first value lies; 0 if it is not on the stack. A
	 * routine in assembly may keep the link register above, in its caller's frame.
	 */
	int16_t slots[SHAPE_REGISTERS];
};

#define UNKNOWN_SHAPE ((struct frame_shape){ .base = NO_REGISTER })

static inline bool shape_is_known(const struct frame_shape *shape)
{
	return shape->base != NO_REGISTER;
}

/* As at a function's first instruction. */
static inline bool shape_is_empty(const struct frame_shape *shape)
{
	return shape_is_known(shape) && !shape->size;
}

static inline bool shapes_equal(const struct frame_shape *a, const struct frame_shape *b)
{
	return a->base == b->base && a->size == b->size && !memcmp(a->slots, b->slots, sizeof(a->slots));
}
