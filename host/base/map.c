#include "host/base/map.h"

#include "host/base/alloc.h"

/* The key's entry, or the free one where it would go. The capacity is a power of two. */
static struct map_entry *find(const struct map *map, uint64_t first, uint64_t second)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = first * odd;
	hash = (hash ^ hash >> 32 ^ second) * odd;
	for (size_t i = (size_t)(hash ^ hash >> 32);; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];
		if (!entry->value || (entry->first == first && entry->second == second))
			return entry;
	}
}

static void grow(struct map *map)
{
	struct map grown = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16 };
	grown.entries = must_calloc(grown.capacity, sizeof(*grown.entries));
	map_for_each(entry, map)
		*find(&grown, entry->first, entry->second) = *entry;
	free(map->entries);
	*map = grown;
}

void *map_get(const struct map *map, uint64_t first, uint64_t second)
{
	return map->count ? find(map, first, second)->value : NULL;
}

void map_put(struct map *map, uint64_t first, uint64_t second, void *value)
{
	if (map->count * 4 >= map->capacity * 3)
		grow(map);
	struct map_entry *entry = find(map, first, second);
	map->count += !entry->value;
	*entry = (struct map_entry){ first, second, value };
}

void *map_get_or_new(struct map *map, uint64_t first, uint64_t second, size_t size)
{
	void *value = map_get(map, first, second);
	if (!value) {
		value = must_calloc(1, size);
		map_put(map, first, second, value);
	}
	return value;
}

void *map_remove(struct map *map, uint64_t first, uint64_t second)
{
	void *value = map_get(map, first, second);
	if (!value)
		return NULL;
	struct map_entry *freed = find(map, first, second);
	freed->value = NULL;
	map->count--;
	/* A search stops at a free entry, so those that follow this one find their places again. */
	for (size_t i = (size_t)(freed - map->entries) + 1; map->entries[i & (map->capacity - 1)].value;
	     i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)], moved = *entry;
		entry->value = NULL;
		*find(map, moved.first, moved.second) = moved;
	}
	return value;
}

uint32_t map_number(struct map *map, uint64_t first, uint64_t second)
{
	uintptr_t number = (uintptr_t)map_get(map, first, second);
	if (!number) {
		number = map->count + 1;
		map_put(map, first, second, (void *)number); // NOLINT(performance-no-int-to-ptr)
	}
	return (uint32_t)number;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

void map_free_with_values(struct map *map)
{
	map_for_each(entry, map)
		free(entry->value);
	map_free(map);
}

struct map_entry *map_next(const struct map *map, size_t index)
{
	for (; index < map->capacity; index++)
		if (map->entries[index].value)
			return &map->entries[index];
	return NULL;
}
