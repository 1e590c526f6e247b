#include "host/probe/name_index.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "common/checksum.h"
#include "host/binary/code_entries.h"
#include "host/binary/demangle.h"
#include "host/binary/source.h"
#include "host/store/derived.h"

/* Its number must rise with any change to which functions are noted, or to how units are numbered. */
#define INDEX_FORMAT "xanalyze names 1"
/* Less DWARF is indexed again as fast as the index is found. */
#define MIN_SAVED_DWARF_SIZE MIB

#define FIELD_SIZE 4

struct name_index {
	struct debug_info *debug_info;
	bool is_complete;
	/* Each is an identifier's hash, a unit's number, and a copy's distance from the unit's own entry. */
	struct cursor rows;
	struct buffer built;
	struct derived_file saved;
};

struct index_row {
	size_t unit, distance;
};

static uint32_t hash_of(const char *identifier, size_t length)
{
	uint64_t hash = fnv_update(FNV_START, identifier, length);
	return (uint32_t)(hash ^ hash >> 32);
}

static void add_row(struct buffer *rows, struct index_row row, const char *identifier, size_t length)
{
	buffer_uint(rows, hash_of(identifier, length), FIELD_SIZE);
	buffer_uint(rows, row.unit, FIELD_SIZE);
	buffer_uint(rows, row.distance, FIELD_SIZE);
}

static void add_name(struct buffer *rows, struct index_row row, const char *name)
{
	AUTO_FREE char *identifier = name ? name_identifier(name) : NULL;
	if (identifier)
		add_row(rows, row, identifier, strlen(identifier));
}

/*
 * Demangling every name would take most of the time. It gives the name that DWARF has, except for such as
 * the constructor of an unnamed type, and one that is inherited, which is mangled with CI.
 */
static bool demangles_to(const char *mangled, const char *name, size_t length)
{
	return !strncmp(mangled, "_Z", 2) && !strstr(mangled, "CI") &&
	       memmem(mangled, strlen(mangled), name + (*name == '~'), length - (*name == '~'));
}

struct function_names {
	const char *name, *mangled, *old_mangled;
	Dwarf_Attribute origin; /* Of the entry that was read last. */
};

static int take_attribute(Dwarf_Attribute *attribute, void *context)
{
	struct function_names *names = context;
	unsigned code = attribute->code;
	if (code == DW_AT_name && !names->name)
		names->name = dwarf_formstring(attribute);
	else if (code == DW_AT_linkage_name && !names->mangled)
		names->mangled = dwarf_formstring(attribute);
	else if (code == DW_AT_MIPS_linkage_name && !names->old_mangled)
		names->old_mangled = dwarf_formstring(attribute);
	else if (code == DW_AT_abstract_origin || (code == DW_AT_specification && !names->origin.code))
		names->origin = *attribute;
	return names->name && names->mangled ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* As dwarf_diename and die_linkage_name, which would read each entry on the way up to six times. */
static struct function_names names_of(Dwarf_Die die)
{
	struct function_names names = { 0 };
	for (int i = 0; i <= MAX_ORIGIN_STEPS; i++) {
		names.origin.code = 0;
		dwarf_getattrs(&die, take_attribute, &names, 0);
		if ((names.name && names.mangled) || !names.origin.code ||
		    !dwarf_formref_die(&names.origin, &die))
			break;
	}
	names.mangled = names.mangled ?: names.old_mangled;
	return names;
}

static void add_function(struct buffer *rows, struct index_row row, struct function_names names)
{
	if (names.name && operator_length(names.name) && names.name[strlen("operator")] != ' ')
		return; /* No pattern for it has an identifier. */
	size_t length = names.name ? plain_name_length(names.name) : 0;
	if (length)
		add_row(rows, row, names.name, length);
	else
		add_name(rows, row, names.name);
	if (!names.mangled || (length && demangles_to(names.mangled, names.name, length)))
		return;
	AUTO_FREE char *stem = must_strndup(names.mangled, symbol_stem_length(names.mangled));
	AUTO_FREE char *demangled = demangle(stem, DEMANGLE_NAME);
	add_name(rows, row, demangled);
	if (strncmp(stem, "_Z", 2) != 0)
		add_name(rows, row, stem);
}

/* One copy of a function stands for all that the unit has. */
static void add_unit(struct buffer *rows, size_t number, Dwarf_Die *unit, const struct code_entries *entries)
{
	struct map known = { 0 };
	vec_for_each(entry, &entries->list) {
		if (entry->origin_key && map_get(&known, entry->origin_key, 0))
			continue;
		map_put(&known, entry->origin_key, 0, entry);
		struct index_row row = { number, key_of(entry->die.addr) - key_of(unit->addr) };
		add_function(rows, row, names_of(entry->die));
	}
	map_free(&known);
}

/* Returns how many bytes of DWARF it read. */
static size_t build(struct name_index *index, const struct image *image)
{
	const die_list *units = debug_info_units(index->debug_info);
	struct code_entries entries = { 0 };
	size_t size = 0, number = 0;
	for (; number < units->count; number++) {
		Dwarf_Die *unit = &units->items[number];
		if (!code_entries_read(unit, &entries) || entries.unit_size > UINT32_MAX)
			break;
		add_unit(&index->built, number, unit, &entries);
		image_release_pages(image, unit->addr, entries.unit_size);
		size += entries.unit_size;
	}
	vec_free(&entries.list);
	index->is_complete = number == units->count && !index->built.failed;
	index->rows = cursor_over(index->built.data, index->built.size);
	return size;
}

struct name_index *name_index_open(const struct probed_file *file)
{
	struct name_index *index = must_calloc(1, sizeof(*index));
	index->debug_info = file->debug_info;
	uint64_t stamp = debug_info_stamp(file->debug_info);
	const char *path = stamp ? file->name_index_path : NULL;
	AUTO_FREE char *title = must_asprintf(INDEX_FORMAT " %016" PRIx64, stamp);
	if (derived_open(path, title, &index->saved)) {
		index->is_complete = true;
		index->rows = index->saved.contents;
	} else if (build(index, file->debug ?: file->binary) >= MIN_SAVED_DWARF_SIZE && index->is_complete) {
		derived_save(path, title, &index->rows, 1);
	}
	return index;
}

void name_index_close(struct name_index *index)
{
	if (!index)
		return;
	buffer_free(&index->built);
	derived_close(&index->saved);
	free(index);
}

/* Many classes have a method of one name. Where a mangled name says which, the others need not be read. */
static bool is_of_another_scope(const char *mangled, const struct name_pattern *pattern)
{
	if (!mangled || strncmp(mangled, "_Z", 2) != 0)
		return false;
	struct name_pattern name_only = *pattern;
	name_only.parameters = NULL;
	AUTO_FREE char *name = demangle(mangled, DEMANGLE_NAME);
	if (!name || name_pattern_match(&name_only, name, NULL))
		return false;
	AUTO_FREE char *signature = demangle(mangled, DEMANGLE_SIGNATURE);
	return signature; /* Without one, the catalog takes DWARF's name. */
}

static bool find_copy(const struct name_index *index, struct index_row row, Dwarf_Die *copy)
{
	const die_list *units = debug_info_units(index->debug_info);
	if (row.unit >= units->count)
		return false;
	Dwarf_Die *unit = &units->items[row.unit];
	return dwarf_offdie(dwarf_cu_getdwarf(unit->cu), dwarf_dieoffset(unit) + row.distance, copy);
}

static void select_copy(const struct name_index *index, size_t unit, Dwarf_Die copy,
                        struct dwarf_selection *selection)
{
	Dwarf_Die origin = function_origin(copy);
	map_put(&selection->origins, key_of(origin.addr), 0, selection);
	selection->units[unit] = true;
	/* After LTO or dwz it is declared in another unit, and only that tells its namespace and class. */
	size_t declaring_unit = debug_info_unit_number(index->debug_info, origin.cu);
	if (declaring_unit != NO_UNIT)
		selection->units[declaring_unit] = true;
}

bool name_index_select(const struct name_index *index, const struct name_pattern *pattern,
                       struct dwarf_selection *selection)
{
	uint32_t wanted = hash_of(pattern->identifier, strlen(pattern->identifier));
	struct map other_scopes = { 0 }; /* Mangled names, which units share. */
	bool can_tell = index->is_complete;
	for (struct cursor rows = index->rows; can_tell && cursor_left(&rows);) {
		bool is_wanted = cursor_uint(&rows, FIELD_SIZE) == wanted;
		struct cursor rest = cursor_slice(&rows, (size_t)2 * FIELD_SIZE);
		if (!is_wanted)
			continue;
		struct index_row row = { .unit = cursor_uint(&rest, FIELD_SIZE) };
		row.distance = cursor_uint(&rest, FIELD_SIZE);
		Dwarf_Die copy;
		can_tell = find_copy(index, row, &copy);
		const char *mangled = can_tell ? die_linkage_name(&copy) : NULL;
		if (!can_tell || map_get(&other_scopes, key_of(mangled), 0))
			continue;
		if (is_of_another_scope(mangled, pattern))
			map_put(&other_scopes, key_of(mangled), 0, selection);
		else
			select_copy(index, row.unit, copy, selection);
	}
	map_free(&other_scopes);
	return can_tell;
}
