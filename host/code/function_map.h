/*
 * Where a file's functions lie and what their frames are, read from the code alone. A question maps only the
 * code near its address, and its answer does not depend on earlier ones. Only arm32 code is mapped.
 */
#pragma once

#include "host/binary/symbols.h"
#include "host/code/frame_shape.h"

struct function_map;

/* It does no work yet. Both must outlive it. */
struct function_map *function_map_new(const struct image *binary, const struct symbol_table *symbols);
void function_map_free(struct function_map *map); /* Accepts NULL. */

/* Addresses have no mode bits. */
struct mapped_function {
	uint64_t start, end;
	uint64_t goes_on_at; /* If it neither builds a frame nor returns: where it jumps to. Or 0. */
	uint8_t mode;
	bool can_return; /* Or make a tail call. */
	uint16_t lost;   /* The preserved registers that it may overwrite without saving them. */
};

/* Each is NULL where the code leaves it in doubt, and otherwise valid as long as the map. */
const struct mapped_function *function_map_find(struct function_map *map, uint64_t address);
/* The frame before the instruction that holds the address. */
const struct frame_shape *function_map_frame(struct function_map *map, uint64_t address);
