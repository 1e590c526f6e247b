/* The bytes to and from a terminal on a board: a serial console, or the pseudo-terminal of an old adbd. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

#define BITS_PER_LINE_BYTE 10 /* With a start bit and a stop bit. */

struct terminal_line {
	const char *board_name;
	int from_board, to_board;  /* Non-blocking, and borrowed. */
	unsigned bytes_per_second; /* 0 for a line that is fast. */
	struct buffer heard;       /* The last of what has come. Its user clears and frees it. */
	bool has_ended;
	bool ignores_interrupts; /* For cleaning up after one. */
};

/* The time at which `size` more bytes will have crossed the line, plus `patience` ns. */
uint64_t line_deadline(const struct terminal_line *line, size_t size, uint64_t patience);

/* Listens meanwhile. It gives up on a line that takes nothing for some seconds, as if that were noise. */
void line_type(struct terminal_line *line, const char *text);
/* Adds to `heard`. Returns false if nothing came by the deadline, or the line is not usable. */
bool line_listen(struct terminal_line *line, uint64_t deadline);

/* False after an interrupt, or the end of the line. */
bool line_is_usable(const struct terminal_line *line);
/* The same, with the cause. */
bool line_check(const struct terminal_line *line, struct error *err);
