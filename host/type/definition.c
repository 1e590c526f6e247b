/* Finds the definition of a structure that a unit only declares. */
#include <dwarf.h>
#include <string.h>

#include "common/checksum.h"
#include "host/type/enclosing.h"
#include "host/type/types.h"

/* A scope and a layout are each known by a hash. */
struct definition_search {
	const char *name;
	uint64_t scope;
	struct type found;
	uint64_t layout;
	bool is_disputed; /* In C, each source file may give the name to a structure of its own. */
};

static uint64_t scope_within(uint64_t outer, Dwarf_Die *scope)
{
	const char *name = dwarf_diename(scope);
	if (name)
		return fnv_update(outer, name, strlen(name) + 1);
	uintptr_t unit = (uintptr_t)scope->cu; /* Each has an anonymous namespace of its own. */
	return fnv_update(outer, &unit, sizeof(unit));
}

static uint64_t scope_of(Dwarf_Die die)
{
	die_list scopes = enclosing_scopes(die);
	uint64_t hash = FNV_START;
	vec_for_each(scope, &scopes)
		hash = scope_within(hash, scope);
	vec_free(&scopes);
	return hash;
}

static uint64_t layout_of(struct type type)
{
	uint64_t hash = fnv_update(FNV_START, &type.size, sizeof(type.size));
	die_for_each_child(child, &type.die) {
		struct member member;
		/* Each compiler has its own name for the pointer to the virtual table. */
		if (!member_read(&child, &member) || die_flag(&child, DW_AT_artificial))
			continue;
		const char *name = member.name ?: "";
		const uint64_t facts[] = { member.offset, member.bit_offset, member.bit_count,
			                   member.type.class };
		hash = fnv_update(fnv_update(hash, name, strlen(name) + 1), facts, sizeof(facts));
	}
	return hash;
}

static void consider(struct definition_search *search, Dwarf_Die *die, uint64_t scope)
{
	const char *name = dwarf_diename(die);
	struct type type = { .class = TYPE_STRUCT, .die = *die };
	if (!name || strcmp(name, search->name) || !die_number(die, DW_AT_byte_size, &type.size))
		return;
	/* gcc may put a definition outside its scope, and point at a declaration there. */
	if (dwarf_hasattr(die, DW_AT_specification))
		scope = scope_of(*die);
	if (scope != search->scope)
		return;
	uint64_t layout = layout_of(type);
	search->is_disputed |= search->found.die.addr && layout != search->layout;
	search->found = type;
	search->layout = layout;
}

static void search_in(struct definition_search *search, Dwarf_Die *parent, uint64_t scope, unsigned depth)
{
	die_for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_namespace && depth < MAX_TYPE_NESTING)
			search_in(search, &child, scope_within(scope, &child), depth + 1);
		else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
			consider(search, &child, scope);
	}
}

bool type_complete(const struct probed_file *file, struct type *type)
{
	if (type->class != TYPE_STRUCT || !dwarf_hasattr(&type->die, DW_AT_declaration))
		return true;
	struct definition_search search = { .name = dwarf_diename(&type->die), .scope = scope_of(type->die) };
	if (!search.name)
		return false;
	vec_for_each(unit, debug_info_units(file->debug_info))
		search_in(&search, unit, FNV_START, 0);
	if (!search.found.die.addr || search.is_disputed)
		return false;
	*type = search.found;
	return true;
}
