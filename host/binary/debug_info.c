#include "host/binary/debug_info.h"

#include <dwarf.h>

#include "common/checksum.h"
#include "host/base/map.h"
#include "host/binary/code_entries.h"
#include "host/binary/debug_links.h"
#include "host/binary/dwarf_sections.h"

struct die_range {
	uint64_t start, end;
	uint64_t reach; /* The highest `end` of this one and those before it. */
	Dwarf_Die die;
};

typedef VEC(struct die_range) range_index;

struct debug_info {
	Dwarf *dwarf;
	struct image *supplement_image;
	Dwarf *supplement;
	struct split_linker linker;
	struct map joined; /* The Dwarf_Die for each skeleton that was asked about. */
	bool has_ranges, has_units;
	die_list units;
	struct map units_by_cu;
	range_index unit_ranges;
	struct map functions; /* A range_index for each unit that was asked about. */
};

static bool open_supplement(struct debug_info *info, const char *path)
{
	struct error err;
	if (path && image_open(path, &info->supplement_image, &err))
		info->supplement = image_dwarf_begin(info->supplement_image);
	if (info->supplement)
		dwarf_setalt(info->dwarf, info->supplement);
	return info->supplement;
}

struct debug_info *debug_info_open(const struct image *image, const char *supplement,
                                   const split_file_list *split_files)
{
	if (!image_has_dwarf(image) || image_has_standard_supplement_link(image))
		return NULL;
	struct debug_info *info = must_calloc(1, sizeof(*info));
	info->dwarf = image_dwarf_begin(image);
	info->linker = (struct split_linker){ .image = image, .files = split_files };
	Dwarf_CU *first;
	struct identity identity;
	/* Left without its supplement, libdw would take any file at the path, whatever its build. */
	if (info->dwarf && (!image_supplement_link(image, &identity) || open_supplement(info, supplement)) &&
	    !dwarf_get_units(info->dwarf, NULL, &first, NULL, NULL, NULL, NULL))
		return info;
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	map_for_each(entry, &info->functions)
		vec_free((range_index *)entry->value);
	map_free_with_values(&info->functions);
	vec_free(&info->unit_ranges);
	vec_free(&info->units);
	map_free(&info->units_by_cu);
	map_free_with_values(&info->joined);
	dwarf_end(info->dwarf);
	dwarf_end(info->supplement);
	image_close(info->supplement_image);
	split_linker_free(&info->linker);
	free(info);
}

bool code_range_is_kept(uint64_t start, uint64_t end)
{
	return start > 1 && start < end && start != UINT32_MAX && start != UINT32_MAX - 1;
}

bool die_entry_address(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	if (!dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &start) && start > 1) {
		*address = start;
		return true;
	}
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (code_range_is_kept(start, end)) {
			*address = start;
			return true;
		}
	return false;
}

static void index_add(range_index *index, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (code_range_is_kept(start, end))
			vec_push(index, (struct die_range){ .start = start, .end = end, .die = *die });
}

/* A search goes backwards, so of equal ranges it meets the earliest entry, whose code the linker kept. */
static int compare_ranges(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(key_of(b->die.addr), key_of(a->die.addr));
}

static void index_finish(range_index *index)
{
	vec_sort(index, compare_ranges);
	uint64_t reach = 0;
	vec_for_each(range, index)
		range->reach = reach = MAX_OF(reach, range->end);
}

static bool index_find(const range_index *index, uint64_t address, Dwarf_Die *die)
{
	size_t count = vec_count_up_to(index, start, address);
	for (; count && index->items[count - 1].reach > address; count--)
		if (address < index->items[count - 1].end) {
			*die = index->items[count - 1].die;
			return true;
		}
	return false;
}

static Dwarf_Die contents_of(struct debug_info *info, Dwarf_Die unit)
{
	uint8_t type;
	if (dwarf_cu_info(unit.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) || type != DW_UT_skeleton)
		return unit;
	Dwarf_Die *joined = map_get_or_new(&info->joined, key_of(unit.addr), 0, sizeof(*joined));
	if (!joined->addr)
		*joined = split_linker_join(&info->linker, unit);
	return *joined;
}

/* The rest of a supplement describes other programs, whose types may have the same names. */
static void add_imported_units(struct debug_info *info)
{
	struct map seen = { 0 };
	for (size_t i = 0; i < info->units.count; i++) {
		Dwarf_Die unit = info->units.items[i], imported;
		Dwarf_Attribute attribute;
		die_for_each_child(child, &unit) {
			if (!dwarf_formref_die(dwarf_attr(&child, DW_AT_import, &attribute), &imported) ||
			    dwarf_tag(&child) != DW_TAG_imported_unit ||
			    dwarf_cu_getdwarf(imported.cu) != info->supplement ||
			    map_get(&seen, key_of(imported.addr), 0))
				continue;
			map_put(&seen, key_of(imported.addr), 0, imported.addr);
			vec_push(&info->units, imported);
		}
	}
	map_free(&seen);
}

static bool next_unit(const struct debug_info *info, Dwarf_CU **cu, Dwarf_Die *unit)
{
	for (uint8_t type; !dwarf_get_units(info->dwarf, *cu, cu, NULL, &type, unit, NULL);)
		if (unit->addr && type != DW_UT_type)
			return true;
	return false;
}

const die_list *debug_info_units(struct debug_info *info)
{
	if (info->has_units)
		return &info->units;
	info->has_units = true;
	Dwarf_Die unit;
	for (Dwarf_CU *cu = NULL; next_unit(info, &cu, &unit);)
		vec_push(&info->units, contents_of(info, unit));
	if (info->supplement)
		add_imported_units(info);
	vec_for_each(each, &info->units)
		map_put(&info->units_by_cu, key_of(each->cu), 0, each);
	return &info->units;
}

size_t debug_info_unit_number(struct debug_info *info, const Dwarf_CU *cu)
{
	const die_list *units = debug_info_units(info);
	const Dwarf_Die *unit = map_get(&info->units_by_cu, key_of(cu), 0);
	return unit ? (size_t)(unit - units->items) : NO_UNIT;
}

uint64_t debug_info_stamp(const struct debug_info *info)
{
	uint64_t stamp = image_stamp(info->linker.image);
	/* .dwo files are opened only when needed. */
	if (!stamp || (info->linker.files && info->linker.files->count))
		return 0;
	uint64_t supplement = info->supplement ? image_stamp(info->supplement_image) : 0;
	return fnv_update(stamp, &supplement, sizeof(supplement));
}

bool debug_info_unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
	if (!info->has_ranges) {
		info->has_ranges = true;
		for (Dwarf_CU *cu = NULL; next_unit(info, &cu, unit);)
			index_add(&info->unit_ranges, unit);
		index_finish(&info->unit_ranges);
	}
	if (!index_find(&info->unit_ranges, address, unit))
		return false;
	*unit = contents_of(info, *unit);
	return true;
}

bool die_may_hold_functions(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	default:
		return false;
	}
}

/* GCC puts a lambda's code inside its class, inside the function that made it, wherever the code lies. */
static void index_functions(range_index *index, Dwarf_Die *unit)
{
	struct code_entries entries = { 0 };
	code_entries_read(unit, &entries);
	vec_for_each(entry, &entries.list)
		if (!entry->is_inlined)
			index_add(index, &entry->die);
	vec_free(&entries.list);
}

static const range_index *functions_of(struct debug_info *info, Dwarf_Die *unit)
{
	range_index *index = map_get(&info->functions, key_of(unit->addr), 0);
	if (!index) {
		index = map_get_or_new(&info->functions, key_of(unit->addr), 0, sizeof(*index));
		index_functions(index, unit);
		index_finish(index);
	}
	return index;
}

die_list debug_info_functions(struct debug_info *info, Dwarf_Die *unit)
{
	die_list functions = { 0 };
	const range_index *index = functions_of(info, unit);
	vec_for_each(range, index)
		vec_push(&functions, range->die);
	return functions;
}

/* Appends the child of `parent` that holds the address. A block with no addresses of its own is looked into.
 */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH.
static bool push_inner_scope(Dwarf_Die parent, uint64_t address, die_list *scopes)
{
	if (scopes->count >= MAX_DIE_DEPTH)
		return false;
	die_for_each_child(child, &parent) {
		int tag = dwarf_tag(&child);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block &&
		    tag != DW_TAG_try_block && tag != DW_TAG_catch_block)
			continue;
		bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
		if (has_code && dwarf_haspc(&child, address) <= 0)
			continue;
		vec_push(scopes, child);
		if (push_inner_scope(child, address, scopes) || has_code)
			return true;
		scopes->count--;
	}
	return false;
}

void debug_info_scopes_at(struct debug_info *info, uint64_t address, die_list *scopes)
{
	scopes->count = 0;
	Dwarf_Die unit, function;
	if (!info || !debug_info_unit_at(info, address, &unit))
		return;
	vec_push(scopes, unit);
	if (!index_find(functions_of(info, &unit), address, &function))
		return;
	vec_push(scopes, function);
	push_inner_scope(function, address, scopes);
}
