#include "target/process/address_space.h"

#include <string.h>

#include "target/base/small_libc.h"

uint32_t address_space_changes;

void address_space_clear(struct code_space *space)
{
	address_space_changes++;
	for (size_t i = 0; i < space->count; i++)
		space->mappings[i].file->references--;
	free(space->mappings);
	*space = (struct code_space){ 0 };
}

static bool make_room(struct code_space *space, size_t count)
{
	if (count <= space->capacity)
		return true;
	size_t capacity = MIN_OF(MAX_OF(count, 2 * space->capacity), (size_t)MAX_MAPPINGS);
	struct code_mapping *mappings = count <= capacity ? table_alloc(capacity * sizeof(*mappings)) : NULL;
	if (!mappings)
		return false;
	if (space->count)
		memcpy(mappings, space->mappings, space->count * sizeof(*mappings));
	free(space->mappings);
	space->mappings = mappings;
	space->capacity = capacity;
	return true;
}

static size_t first_ending_after(const struct code_space *space, uint64_t address)
{
	size_t low = 0, high = space->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->mappings[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Puts `parts` in place of the mappings from `first` up to `end`. */
static bool splice_in(struct code_space *space, size_t first, size_t end, const struct code_mapping *parts,
                      size_t part_count)
{
	if (first == end && !part_count)
		return true;
	size_t count = space->count - (end - first) + part_count;
	if (!make_room(space, count))
		return false;
	struct code_mapping *mappings = space->mappings;
	for (size_t i = first; i < end; i++)
		mappings[i].file->references--;
	memmove(mappings + first + part_count, mappings + end, (space->count - end) * sizeof(*mappings));
	for (size_t i = 0; i < part_count; i++) {
		mappings[first + i] = parts[i];
		parts[i].file->references++;
	}
	space->count = count;
	address_space_changes++;
	return true;
}

bool address_space_map(struct code_space *space, const struct mapping_report *report,
                       struct mapped_file *file)
{
	if (report->start >= report->end)
		return true;
	size_t first = first_ending_after(space, report->start), end = first, part_count = 0;
	while (end < space->count && space->mappings[end].start < report->end)
		end++;
	struct code_mapping parts[3];
	if (first < end && space->mappings[first].start < report->start) {
		parts[0] = space->mappings[first];
		parts[part_count++].end = report->start;
	}
	if (file)
		parts[part_count++] = (struct code_mapping){ .start = report->start,
			                                     .end = report->end,
			                                     .file_offset = report->file_offset,
			                                     .file = file };
	if (first < end && space->mappings[end - 1].end > report->end) {
		struct code_mapping *rest = &parts[part_count++];
		*rest = space->mappings[end - 1];
		rest->file_offset += report->end - rest->start;
		rest->start = report->end;
	}
	return splice_in(space, first, end, parts, part_count);
}

bool address_space_copy(struct code_space *to, const struct code_space *from)
{
	address_space_clear(to);
	if (!splice_in(to, 0, 0, from->mappings, from->count))
		return false;
	for (size_t i = 0; i < to->count; i++)
		to->mappings[i].announced_in = 0;
	return true;
}
