/*
 * Files in the cache that only save time. Each is a CRC-32 of the rest, a title with a NUL, and its contents.
 * The title says what it was made from, and in which format.
 */
#pragma once

#include "common/cursor.h"

struct derived_file {
	void *mapping;
	size_t size;
	struct cursor contents;
};

/* False if it is missing or damaged, or has another title. `path` may be NULL, here and below. */
bool derived_open(const char *path, const char *title, struct derived_file *out);
void derived_close(struct derived_file *file); /* Accepts a zeroed one. */
#define AUTO_DERIVED __attribute__((cleanup(derived_close)))

/* Replaces the file, whole or not at all. Failing costs only time, so it is silent. */
void derived_save(const char *path, const char *title, const struct cursor *parts, size_t part_count);
