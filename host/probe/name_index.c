#include "host/probe/name_index.h"

#include <inttypes.h>
#include <string.h>

#include "common/checksum.h"
#include "host/base/map.h"
#include "host/binary/code_entries.h"
#include "host/binary/demangle.h"
#include "host/binary/source.h"
#include "host/probe/attributes.h"
#include "host/probe/name_pattern.h"
#include "host/store/derived.h"

/* Its number must rise with any change to which units are noted, or to how they are numbered. */
#define INDEX_FORMAT "xanalyze names 1"
/* Less DWARF is indexed again as fast as the index is found. */
#define MIN_SAVED_DWARF_SIZE MIB

struct name_index {
	size_t unit_count;
	bool is_complete;
	struct cursor pairs; /* Of an identifier's hash and a unit's number, 4 bytes each. */
	struct buffer built;
	struct derived_file saved;
};

struct index_builder {
	struct debug_info *debug_info;
	struct buffer *pairs;
	/* For the unit at hand. */
	size_t unit;
	struct map known_origins, known_pairs;
};

static uint32_t hash_of(const char *identifier, size_t length)
{
	uint64_t hash = fnv_update(FNV_START, identifier, length);
	return (uint32_t)(hash ^ hash >> 32);
}

static void add_pair(struct index_builder *builder, uint32_t hash, size_t unit)
{
	if (unit == NO_UNIT || map_get(&builder->known_pairs, hash, unit))
		return;
	map_put(&builder->known_pairs, hash, unit, builder);
	buffer_uint(builder->pairs, hash, 4);
	buffer_uint(builder->pairs, unit, 4);
}

/* After LTO or dwz the declaration is in another unit, and only that one tells its namespace and class. */
static void add_identifier(struct index_builder *builder, const char *identifier, size_t length,
                           size_t declaring_unit)
{
	uint32_t hash = hash_of(identifier, length);
	add_pair(builder, hash, builder->unit);
	if (declaring_unit != builder->unit)
		add_pair(builder, hash, declaring_unit);
}

static void add_name(struct index_builder *builder, const char *name, size_t declaring_unit)
{
	AUTO_FREE char *identifier = name ? name_identifier(name) : NULL;
	if (identifier)
		add_identifier(builder, identifier, strlen(identifier), declaring_unit);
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

static void add_function(struct index_builder *builder, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die), *mangled = die_linkage_name(die);
	if (name && operator_length(name) && name[strlen("operator")] != ' ')
		return; /* No pattern for it has an identifier. */
	size_t declaring_unit = debug_info_unit_number(builder->debug_info, function_origin(*die).cu);
	size_t length = name ? plain_name_length(name) : 0;
	if (length)
		add_identifier(builder, name, length, declaring_unit);
	else
		add_name(builder, name, declaring_unit);
	if (!mangled || (length && demangles_to(mangled, name, length)))
		return;
	AUTO_FREE char *stem = must_strndup(mangled, symbol_stem_length(mangled));
	AUTO_FREE char *demangled = demangle(stem, DEMANGLE_NAME);
	add_name(builder, demangled ?: stem, declaring_unit);
}

static void add_unit(struct index_builder *builder, const struct code_entries *entries)
{
	vec_for_each(entry, &entries->list) {
		if (entry->origin_key && map_get(&builder->known_origins, entry->origin_key, 0))
			continue;
		map_put(&builder->known_origins, entry->origin_key, 0, builder);
		add_function(builder, &entry->die);
	}
	map_free(&builder->known_origins);
	map_free(&builder->known_pairs);
}

/* Returns how many bytes of DWARF it read. */
static size_t build(struct name_index *index, const struct probed_file *file)
{
	const die_list *units = debug_info_units(file->debug_info);
	struct index_builder builder = { .debug_info = file->debug_info, .pairs = &index->built };
	struct code_entries entries = { 0 };
	size_t size = 0;
	for (; builder.unit < units->count; builder.unit++) {
		Dwarf_Die *unit = &units->items[builder.unit];
		if (!code_entries_read(unit, &entries))
			break;
		add_unit(&builder, &entries);
		image_release_pages(file->debug ?: file->binary, unit->addr, entries.unit_size);
		size += entries.unit_size;
	}
	vec_free(&entries.list);
	index->is_complete = builder.unit == units->count && !index->built.failed;
	index->pairs = cursor_over(index->built.data, index->built.size);
	return size;
}

struct name_index *name_index_open(const struct probed_file *file)
{
	struct name_index *index = must_calloc(1, sizeof(*index));
	index->unit_count = debug_info_units(file->debug_info)->count;
	uint64_t stamp = debug_info_stamp(file->debug_info);
	const char *path = stamp ? file->name_index_path : NULL;
	AUTO_FREE char *title = must_asprintf(INDEX_FORMAT " %016" PRIx64 " %zu", stamp, index->unit_count);
	if (derived_open(path, title, &index->saved)) {
		index->is_complete = true;
		index->pairs = index->saved.contents;
	} else if (build(index, file) >= MIN_SAVED_DWARF_SIZE && index->is_complete) {
		derived_save(path, title, &index->pairs, 1);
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

bool name_index_mark(const struct name_index *index, const char *identifier, bool *marks)
{
	uint32_t wanted = hash_of(identifier, strlen(identifier));
	for (struct cursor pairs = index->pairs; cursor_left(&pairs);) {
		uint64_t hash = cursor_uint(&pairs, 4), unit = cursor_uint(&pairs, 4);
		if (hash == wanted && unit < index->unit_count)
			marks[unit] = true;
	}
	return index->is_complete;
}
