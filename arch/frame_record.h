/* The two words that code with a frame pointer stores, and that lead to its caller. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct frame_record {
	uint8_t frame_pointer;   /* Its DWARF number. */
	int8_t caller_fp_offset; /* From the frame pointer. The return address is the next word. */
	/* Whether the caller's stack pointer is always just above the record. */
	bool is_at_top;
};
