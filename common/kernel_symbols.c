#include "common/kernel_symbols.h"

#include <string.h>

#include "common/cursor.h"
#include "common/lines.h"

#define MAX_TABLE_SIZE (8 * MIB)
#define GROUP_SIZE 64
/* kallsyms gives no sizes. Past this from a symbol, an address is more likely in code that has none. */
#define LONGEST_FUNCTION (64 * KIB)

/*
 * Consecutive lines of one module. A module's lines are in no order, so groups may overlap. In `bytes` a
 * group has the module's name, and then for each symbol: its distance from the one before, the length of the
 * start that their names share, and the rest of its name.
 */
struct symbol_group {
	uint64_t lowest, highest;
	uint32_t offset, first_index, count;
};

static bool has_failed(const struct kernel_symbols *symbols)
{
	return symbols->groups.failed || symbols->bytes.failed || symbols->bytes.size >= MAX_TABLE_SIZE;
}

static const char *module_of(const struct kernel_symbols *symbols, const struct symbol_group *group)
{
	return (const char *)symbols->bytes.data + group->offset;
}

static bool start_group(struct kernel_symbol_loader *loader, const char *module)
{
	struct kernel_symbols *symbols = loader->symbols;
	loader->group = (struct symbol_group *)buffer_reserve(&symbols->groups, sizeof(struct symbol_group));
	if (!loader->group)
		return false;
	symbols->groups.size += sizeof(struct symbol_group);
	*loader->group = (struct symbol_group){ .lowest = UINT64_MAX,
		                                .offset = (uint32_t)symbols->bytes.size,
		                                .first_index = (uint32_t)symbols->count };
	buffer_string(&symbols->bytes, module);
	loader->last_address = 0;
	loader->last_name[0] = '\0';
	return true;
}

static void add_symbol(struct kernel_symbol_loader *loader, uint64_t address, const char *name)
{
	struct buffer *bytes = &loader->symbols->bytes;
	size_t shared = 0, length = strnlen(name, KERNEL_NAME_SIZE - 1);
	while (shared < length && name[shared] == loader->last_name[shared])
		shared++;
	memcpy(loader->last_name + shared, name + shared, length - shared);
	loader->last_name[length] = '\0';
	buffer_varint(bytes, address - loader->last_address);
	buffer_uint(bytes, shared, 1);
	buffer_string(bytes, loader->last_name + shared);
	loader->last_address = address;

	struct symbol_group *group = loader->group;
	group->lowest = MIN_OF(group->lowest, address);
	group->highest = MAX_OF(group->highest, address);
	group->count++;
	loader->symbols->count++;
}

/* Mapping symbols, local labels, and the padding that newer kernels put before every function. */
static bool is_no_function(const char *name)
{
	return name[0] == '$' || name[0] == '.' || !strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6);
}

bool kernel_symbols_add(struct kernel_symbol_loader *loader, uint64_t address, char type, const char *name,
                        char *module)
{
	type |= 0x20;
	if ((type != 't' && type != 'w') || is_no_function(name))
		return true;
	if (!address)
		return ++loader->hidden_count < 100;
	if (*module) {
		module += *module == '[';
		*strchrnul(module, ']') = '\0';
	}
	const struct symbol_group *group = loader->group;
	bool fits = group && group->count < GROUP_SIZE && !strcmp(module, module_of(loader->symbols, group));
	if (fits || start_group(loader, module))
		add_symbol(loader, address, name);
	return !has_failed(loader->symbols);
}

static size_t count_ordered_groups(const struct kernel_symbols *symbols)
{
	const struct symbol_group *groups = (const struct symbol_group *)symbols->groups.data;
	size_t count = symbols->groups.size / sizeof(*groups), ordered = count > 0;
	while (ordered < count && groups[ordered].lowest >= groups[ordered - 1].highest)
		ordered++;
	return ordered;
}

void kernel_symbols_finish(struct kernel_symbols *symbols, bool has_read_all)
{
	/* Part of a table would put the wrong name on the functions that it lacks. */
	if (!has_read_all || has_failed(symbols))
		kernel_symbols_free(symbols);
	symbols->ordered_groups = count_ordered_groups(symbols);
}

/* ADDRESS TYPE NAME, and perhaps a tab and [MODULE] */
static bool add_line(void *loader, char *line)
{
	uint64_t address = take_hex(&line);
	if (!line[0] || !line[1])
		return true;
	char *module = strchrnul(line + 2, '\t');
	if (*module)
		*module++ = '\0';
	return kernel_symbols_add(loader, address, line[0], line + 2, module);
}

void kernel_symbols_load(struct kernel_symbols *symbols, int fd)
{
	kernel_symbols_finish(symbols,
	                      take_lines(fd, add_line, &(struct kernel_symbol_loader){ .symbols = symbols }));
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	buffer_free(&symbols->groups);
	buffer_free(&symbols->bytes);
	symbols->count = symbols->ordered_groups = 0;
}

/* The linker's labels for the bounds of a section share an address with its first function. */
static bool is_section_label(const char *name)
{
	return name[0] == '_' &&
	       (strstr(name, "text_start") || strstr(name, "text_end") || !strcmp(name, "_text") ||
	        !strcmp(name, "_stext") || !strcmp(name, "_sinittext"));
}

/* Of the names at one address, the public one has the fewest underscores before it. */
static bool is_better_alias(const char *name, const char *other)
{
	return is_section_label(other) || (!is_section_label(name) && strspn(name, "_") < strspn(other, "_"));
}

/* Narrows `best` to the symbols on either side of the address. */
static void search_group(const struct kernel_symbols *symbols, const struct symbol_group *group,
                         uint64_t address, struct kernel_symbol *best)
{
	struct cursor cur = cursor_over(module_of(symbols, group), symbols->bytes.size - group->offset);
	const char *module = cursor_string(&cur);
	char name[KERNEL_NAME_SIZE];
	uint64_t start = 0;
	for (uint32_t i = 0; i < group->count; i++) {
		start += cursor_varint(&cur);
		/* By hand, since the rest is a few bytes, and each library call costs more than those. */
		size_t size = cur.data[cur.pos++];
		while ((name[size++] = (char)cur.data[cur.pos++]))
			continue;
		if (start > address) {
			best->end = MIN_OF(best->end, start);
		} else if (start > best->start ||
		           (start == best->start && is_better_alias(name, best->name))) {
			best->start = start;
			best->module = module;
			best->index = group->first_index + i;
			memcpy(best->name, name, size);
		}
	}
}

/* The ordered groups that can matter: the last that starts at or below the address, and the next. */
static size_t nearby_groups(const struct kernel_symbols *symbols, uint64_t address, size_t *past)
{
	const struct symbol_group *groups = (const struct symbol_group *)symbols->groups.data;
	size_t first = 0;
	for (size_t count = symbols->ordered_groups; count > 1; count -= count / 2)
		first += groups[first + count / 2].lowest <= address ? count / 2 : 0;
	*past = MIN_OF(first + 2, symbols->ordered_groups);
	/* Aliases may straddle groups. */
	while (first && groups[first - 1].highest == groups[first].lowest)
		first--;
	return first;
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *out)
{
	const struct symbol_group *groups = (const struct symbol_group *)symbols->groups.data;
	size_t count = symbols->groups.size / sizeof(*groups);
	*out = (struct kernel_symbol){ .end = UINT64_MAX };
	uint64_t floor = 0; /* The symbol that we want starts here or later. */
	size_t past, first = nearby_groups(symbols, address, &past);
	for (size_t i = first; i < count; i = i + 1 == past ? symbols->ordered_groups : i + 1) {
		uint64_t known = groups[i].highest <= address ? groups[i].highest : groups[i].lowest;
		if (known <= address)
			floor = MAX_OF(floor, known);
		else
			out->end = MIN_OF(out->end, known);
	}
	for (size_t i = first; i < count; i = i + 1 == past ? symbols->ordered_groups : i + 1)
		if (groups[i].lowest <= address && groups[i].highest >= floor)
			search_group(symbols, &groups[i], address, out);
	out->end = out->start + MIN_OF(out->end - out->start, LONGEST_FUNCTION);
	return out->start && address < out->end && strcmp(out->name, "_etext") != 0 &&
	       strcmp(out->name, "_einittext") != 0;
}

bool kernel_name_is_return_point(const char *name)
{
	return !strncmp(name, "ret_", 4);
}

bool kernel_symbols_next_is_return_point(const struct kernel_symbols *symbols, struct kernel_symbol *symbol)
{
	return kernel_symbols_find(symbols, symbol->end, symbol) && kernel_name_is_return_point(symbol->name);
}
