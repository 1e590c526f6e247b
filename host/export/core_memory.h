/* The memory and the files that a debugger needs to find its way in a process that was looked at. */
#pragma once

#include "host/history/looks.h"

struct memory_piece {
	uint64_t address;
	struct buffer bytes;
};

/* A part of a file that the process cannot have changed. */
struct constant_part {
	uint64_t start, end, file_offset;
	const char *path;
};

struct core_memory {
	VEC(struct memory_piece) pieces;
	VEC(struct constant_part) parts;
	uint64_t entry_point, vdso; /* Or 0. */
};

#define CORE_PAGE_SIZE 4096

/* The look must have an architecture. Files are named by their copies in the cache. */
struct core_memory core_memory_of(const struct look *look);
void core_memory_free(struct core_memory *memory);
