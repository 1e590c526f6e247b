/* What the agent sends on stdin. */
#pragma once

#include <errno.h>

#include "common/util.h"

/* Waits for all of it. False at the end of the input. */
static inline bool read_input(void *out, size_t size)
{
	for (uint8_t *next = out; size;) {
		ssize_t count = read(STDIN_FILENO, next, size);
		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return false;
		next += count;
		size -= (size_t)count;
	}
	return true;
}
