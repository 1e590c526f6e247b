#include "target/process/kernel_names.h"

#include <string.h>

#define PAGE_SHIFT 12

bool kernel_names_load(struct kernel_names *names, int fd)
{
	if (fd >= 0)
		kernel_symbols_load(&names->symbols, fd);
	names->announced = calloc(names->symbols.count / 8 + 1, 1);
	return names->announced;
}

void kernel_names_free(struct kernel_names *names)
{
	kernel_symbols_free(&names->symbols);
	free(names->announced);
}

static void forget_searches(struct kernel_names *names)
{
	memset(names->first_seen, 0, sizeof(names->first_seen));
	names->seen_count = 0;
}

void kernel_names_begin_segment(struct kernel_names *names)
{
	memset(names->announced, 0, names->symbols.count / 8 + 1);
	forget_searches(names);
}

bool kernel_names_take_new(struct kernel_names *names, uint64_t address, struct kernel_symbol *out)
{
	uint16_t *first = &names->first_seen[(address >> PAGE_SHIFT) % KERNEL_PAGE_BUCKETS];
	for (size_t i = *first; i; i = names->seen[i].next)
		if (address - names->seen[i].start < names->seen[i].size)
			return false;
	if (!names->symbols.count)
		return false;
	if (names->seen_count == MAX_SEEN_FUNCTIONS)
		forget_searches(names);
	bool is_found = kernel_symbols_find(&names->symbols, address, out);
	names->seen[++names->seen_count] =
		is_found ? (struct seen_function){ out->start, (uint32_t)(out->end - out->start), *first }
			 : (struct seen_function){ address, 1, *first };
	*first = names->seen_count;
	if (!is_found)
		return false;
	uint8_t *byte = &names->announced[out->index / 8], bit = (uint8_t)(1 << out->index % 8);
	bool is_new = !(*byte & bit);
	*byte |= bit;
	return is_new;
}
