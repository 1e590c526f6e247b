/* A hash table from a pair of numbers to a pointer that is not NULL. A zeroed one is empty. */
#pragma once

#include "common/util.h"

struct map_entry {
	uint64_t first, second;
	void *value; /* NULL in a free entry. */
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t first, uint64_t second); /* NULL if it is not there. */
/* Replaces any value that the key had. */
void map_put(struct map *map, uint64_t first, uint64_t second, void *value);
/* The key's value; if it had none, a new one of `size` zeroed bytes. */
void *map_get_or_new(struct map *map, uint64_t first, uint64_t second, size_t size);
/* Returns the value that the key had, or NULL. */
void *map_remove(struct map *map, uint64_t first, uint64_t second);
/* Numbers keys from 1 as they are first seen. The numbers stand in for the map's pointers. */
uint32_t map_number(struct map *map, uint64_t first, uint64_t second);
/* Each leaves an empty map. The second also calls free() on every value. */
void map_free(struct map *map);
void map_free_with_values(struct map *map);

static inline uint64_t key_of(const void *pointer)
{
	return (uintptr_t)pointer;
}

/* The reverse. */
static inline void *pointer_of(uint64_t key)
{
	return (void *)(uintptr_t)key; // NOLINT(performance-no-int-to-ptr)
}

/* The first used entry at or after `index`, or NULL. */
struct map_entry *map_next(const struct map *map, size_t index);

/* In no particular order. The body must not add keys. */
#define map_for_each(entry, map)                                                                             \
	for (struct map_entry *entry = map_next(map, 0); entry;                                              \
	     (entry) = map_next(map, (size_t)((entry) - (map)->entries) + 1))
