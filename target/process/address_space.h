/* The mappings of one process that were last known to be executable. A zeroed one is empty. */
#pragma once

#include "target/process/mapped_files.h"

#define MAX_MAPPINGS 16384

struct code_mapping {
	uint64_t start, end, file_offset;
	struct mapped_file *file;
	uint32_t announced_in; /* The last segment that did. */
	bool is_wanted;        /* A sample points into it, and this segment has yet to announce it. */
};

struct code_space {
	struct code_mapping *mappings; /* By address; none overlap. */
	size_t count, capacity;
	bool has_wanted;
};

/*
 * These two return false at a limit, and the space is then out of date.
 * This one replaces whatever the mapping overlaps; with no file, by nothing.
 */
bool address_space_map(struct code_space *space, const struct mapping_report *report,
                       struct mapped_file *file);
bool address_space_copy(struct code_space *to, const struct code_space *from);
void address_space_clear(struct code_space *space);

/* Rises whenever any address space changes. */
extern uint32_t address_space_changes;

/* How many mappings start at or below the address. */
static inline size_t address_space_count_up_to(const struct code_space *space, uint64_t address)
{
	const struct code_mapping *mapping = space->mappings;
	if (!space->count)
		return 0;
	for (size_t count = space->count; count > 1; count -= count / 2)
		mapping += mapping[count / 2].start <= address ? count / 2 : 0;
	return (size_t)(mapping - space->mappings) + (mapping->start <= address);
}

static inline struct code_mapping *address_space_find(const struct code_space *space, uint64_t address)
{
	size_t below = address_space_count_up_to(space, address);
	return below && address < space->mappings[below - 1].end ? &space->mappings[below - 1] : NULL;
}
