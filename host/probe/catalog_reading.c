/* Reads as much of a file's DWARF as a question needs. A large program has too much to read for one name. */
#include <string.h>

#include "host/binary/demangler.h"
#include "host/probe/catalog.h"
#include "host/probe/go_catalog.h"

/* Each further name reads the units of those before it again. */
#define MAX_PARTIAL_READINGS 4

int compare_copies(const void *left, const void *right)
{
	const struct function_copy *a = left, *b = right;
	int order = COMPARE(a->address, b->address);
	order = order ?: COMPARE(a->is_inlined, b->is_inlined);
	order = order ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: COMPARE(!a->die.addr, !b->die.addr);
	order = order ?: COMPARE(key_of(a->die.addr), key_of(b->die.addr));
	return order ?: strcmp(a->name, b->name);
}

/* DWARF and other symbols name an ifunc's resolver too, and know nothing of what it is. */
static void spread_ifuncs(copy_list *copies)
{
	vec_for_each(copy, copies) {
		if (!copy->is_ifunc)
			continue;
		size_t after = vec_count_up_to(copies, address, copy->address);
		for (; after && copies->items[after - 1].address == copy->address; after--)
			copies->items[after - 1].is_ifunc |= copies->items[after - 1].name == copy->name;
	}
}

static bool is_unified(const struct function_copy *copy)
{
	if (!copy->symbol || !copy->signature)
		return false;
	return (strstr(copy->symbol, "C4") && is_gnu_v3_mangled_ctor(copy->symbol) == gnu_v3_unified_ctor) ||
	       (strstr(copy->symbol, "D4") && is_gnu_v3_mangled_dtor(copy->symbol) == gnu_v3_unified_dtor);
}

/* To save room, gcc may give a constructor or destructor one body, which each of its variants calls. */
static void mark_variants_of_unified(copy_list *copies)
{
	struct map unified = { 0 };
	vec_for_each(copy, copies)
		if (!copy->die.addr && is_unified(copy))
			map_put(&unified, key_of(copy->signature), 0, copy);
	vec_for_each(copy, copies)
		if (map_get(&unified, key_of(copy->signature), 0) && !is_unified(copy))
			copy->is_fragment = true;
	map_free(&unified);
}

static struct catalog *with_symbols(struct probed_file *file)
{
	if (file->catalog)
		return file->catalog;
	struct catalog *catalog = file->catalog = must_calloc(1, sizeof(*catalog));
	catalog_add_symbols(catalog, file->binary);
	if (file->debug)
		catalog_add_symbols(catalog, file->debug);
	catalog_add_go(catalog, file);
	return catalog;
}

const struct catalog *catalog_of_language(struct probed_file *file)
{
	return with_symbols(file);
}

/* Demangling all of a large program's symbols takes longer than the rest. Returns whether it is new. */
static bool name_symbol(struct catalog *catalog, struct function_copy *copy)
{
	if (copy->name)
		return false;
	catalog_name_copy(catalog, copy, copy->symbol);
	return true;
}

/* The names stay interned, so copies that were handed out still compare. */
static void read_units(struct catalog *catalog, struct probed_file *file)
{
	catalog->copies.count = catalog->definitions.count = 0;
	map_free_with_values(&catalog->discarded);
	vec_for_each(copy, &catalog->symbols)
		if (copy->name)
			vec_push(&catalog->copies, *copy);
	if (file->debug_info)
		catalog_add_dwarf(catalog, file);
	vec_sort(&catalog->copies, compare_copies);
	spread_ifuncs(&catalog->copies);
	mark_variants_of_unified(&catalog->copies);
	catalog_describe_merged(catalog);
}

const struct catalog *catalog_of(struct probed_file *file)
{
	struct catalog *catalog = with_symbols(file);
	if (!catalog->is_whole) {
		catalog->is_whole = true;
		vec_for_each(copy, &catalog->symbols)
			name_symbol(catalog, copy);
		read_units(catalog, file);
		vec_free(&catalog->symbols);
	}
	return catalog;
}

/* NULL where the code has no DWARF. */
static bool *mark_of_unit_at(struct probed_file *file, uint64_t address)
{
	Dwarf_Die unit;
	if (!debug_info_unit_at(file->debug_info, address, &unit))
		return NULL;
	size_t number = debug_info_unit_number(file->debug_info, unit.cu);
	return number == NO_UNIT ? NULL : &file->catalog->selection.units[number];
}

static bool is_read_at(struct probed_file *file, uint64_t address)
{
	const bool *mark = mark_of_unit_at(file, address);
	return mark && *mark;
}

/* A linker may have merged them, and then their DWARF is in any unit. */
static bool has_several_names(const copy_list *copies, uint64_t entry)
{
	const struct function_copy *first = NULL;
	for (size_t i = vec_count_up_to(copies, address, entry); i && copies->items[i - 1].address == entry;
	     i--) {
		const struct function_copy *copy = &copies->items[i - 1];
		if (copy->is_inlined)
			continue;
		first = first ?: copy;
		if (copy->name != first->name || copy->signature != first->signature)
			return true;
	}
	return !first;
}

static bool is_known_at(struct probed_file *file, uint64_t address)
{
	if (!file->catalog || !file->catalog->partial_readings)
		return false;
	const struct symbol *symbol = symbol_table_find(&file->symbols, address);
	return symbol && is_read_at(file, address) && is_read_at(file, symbol->start) &&
	       !has_several_names(&file->catalog->copies, symbol->start);
}

const struct catalog *catalog_at(struct probed_file *file, uint64_t address)
{
	bool is_enough = file->catalog && (file->catalog->is_whole || is_known_at(file, address));
	return is_enough ? file->catalog : catalog_of(file);
}

static bool is_named(const struct function_copy *copy, const struct name_pattern *pattern)
{
	return name_pattern_match(pattern, copy->name, copy->signature) ||
	       (copy->symbol && !strcmp(copy->symbol, pattern->text));
}

/* Returns whether it named a symbol. */
static bool mark_units_of_symbols(struct probed_file *file, const struct name_pattern *pattern)
{
	/* A symbol holds its identifiers as they are, except for those of std:: that the ABI abbreviates. */
	const char *word = pattern->identifier + (*pattern->identifier == '~');
	if (strstr("allocator basic_string basic_istream basic_ostream basic_iostream", word))
		word = "";
	bool has_named = false;
	vec_for_each(copy, &file->catalog->symbols) {
		if (!strstr(copy->symbol, word))
			continue;
		has_named |= name_symbol(file->catalog, copy);
		bool *mark = is_named(copy, pattern) ? mark_of_unit_at(file, copy->address) : NULL;
		if (mark)
			*mark = true;
	}
	return has_named;
}

/* It only grows. */
static size_t selection_size(struct probed_file *file)
{
	const struct dwarf_selection *selection = &file->catalog->selection;
	size_t size = selection->origins.count;
	for (size_t i = 0; i < debug_info_units(file->debug_info)->count; i++)
		size += selection->units[i];
	return size;
}

static bool read_units_naming(struct probed_file *file, const struct name_pattern *pattern)
{
	struct catalog *catalog = file->catalog;
	if (!catalog->name_index) {
		catalog->name_index = name_index_open(file);
		catalog->selection.units =
			must_calloc(debug_info_units(file->debug_info)->count + 1, sizeof(bool));
	}
	size_t size_before = selection_size(file);
	if (!name_index_select(catalog->name_index, pattern, &catalog->selection))
		return false;
	if (mark_units_of_symbols(file, pattern) || !catalog->partial_readings ||
	    selection_size(file) > size_before) {
		if (catalog->partial_readings++ == MAX_PARTIAL_READINGS)
			return false;
		vec_for_each(copy, &catalog->symbols)
			if (is_read_at(file, copy->address))
				name_symbol(catalog, copy);
		read_units(catalog, file);
	}
	vec_for_each(copy, &catalog->copies)
		if (is_named(copy, pattern) && !is_known_at(file, copy->address))
			return false;
	return true;
}

const struct catalog *catalog_for(struct probed_file *file, const struct name_pattern *pattern)
{
	const struct catalog *catalog = with_symbols(file);
	bool is_enough = !catalog->is_whole && !catalog->is_go && file->debug_info && pattern->identifier &&
	                 strncmp(pattern->identifier, "_Z", 2) != 0 && read_units_naming(file, pattern);
	return is_enough ? catalog : catalog_of(file);
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	vec_free(&catalog->copies);
	vec_free(&catalog->symbols);
	name_index_close(catalog->name_index);
	free(catalog->selection.units);
	map_free(&catalog->selection.origins);
	map_free_with_values(&catalog->discarded);
	vec_free(&catalog->definitions);
	interner_free(&catalog->names);
	free(catalog);
}
