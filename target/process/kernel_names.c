#include "target/process/kernel_names.h"

#include <string.h>

#include "common/lines.h"

#define PAGE_SHIFT 12

struct module_range {
	uint64_t start, size;
};

bool kernel_names_prepare(struct kernel_names *names)
{
	names->announced = calloc(names->symbols.count / 8 + 1, 1);
	return names->announced;
}

/* NAME SIZE USES USERS STATE 0xADDRESS */
static bool add_module_range(void *ranges, char *line)
{
	char *size = strchr(line, ' '), *address = strstr(line, " 0x");
	if (!address)
		return true;
	size++;
	address += strlen(" 0x");
	buffer_bytes(ranges, &(struct module_range){ take_hex(&address), take_decimal(&size) },
	             sizeof(struct module_range));
	return true;
}

void kernel_names_bound_modules(struct kernel_names *names, int fd)
{
	take_lines(fd, add_module_range, &names->module_ranges);
}

/* From Linux 6.4 a module's size counts parts that lie elsewhere, so ranges may overlap. */
static void end_with_module(const struct kernel_names *names, struct kernel_symbol *symbol)
{
	const struct module_range *ranges = (const struct module_range *)names->module_ranges.data;
	uint64_t end = 0;
	for (size_t i = 0; i < names->module_ranges.size / sizeof(*ranges); i++)
		if (symbol->start - ranges[i].start < ranges[i].size)
			end = MAX_OF(end, ranges[i].start + ranges[i].size);
	if (end && end < symbol->end)
		symbol->end = end;
}

void kernel_names_free(struct kernel_names *names)
{
	buffer_free(&names->module_ranges);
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
	if (is_found && *out->module) {
		end_with_module(names, out);
		is_found = address < out->end;
	}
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
