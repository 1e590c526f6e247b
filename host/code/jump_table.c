#include "host/code/jump_table.h"

bool jump_table_case(const struct image *image, const struct jump_table *table, unsigned index,
                     uint64_t *target)
{
	assert(index < table->count);
	uint64_t address = table->address + (uint64_t)index * table->entry_size, offset;
	if (table->holds_code) {
		*target = address;
		return true;
	}
	if (!image_offset_of(image, address, &offset))
		return false;
	struct cursor file = image_bytes(image);
	cursor_seek(&file, offset);
	int64_t entry = (int32_t)cursor_uint(&file, table->entry_size);
	*target = table->base + (uint64_t)(entry * table->scale);
	return !file.failed;
}
