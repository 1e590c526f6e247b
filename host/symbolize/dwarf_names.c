#include "host/symbolize/dwarf_names.h"

#include <dwarf.h>

#include "common/buffer.h"
#include "host/base/map.h"
#include "host/binary/source.h"

static bool is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* Entries lie in the order of a walk, so it is the last child that does not come after the target. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
	Dwarf_Die parent = *scope;
	die_for_each_child(child, &parent) {
		if (key_of(child.addr) > key_of(target->addr))
			break;
		*scope = child;
	}
	return scope->addr != parent.addr && scope->addr != target->addr;
}

static const char *scope_name(Dwarf_Die *scope)
{
	switch (dwarf_tag(scope)) {
	case DW_TAG_namespace:
		return dwarf_diename(scope) ?: "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return dwarf_diename(scope) ?: "{unnamed type}";
	case DW_TAG_subprogram:
		return dwarf_diename(scope);
	default:
		return NULL;
	}
}

char *dwarf_function_name(Dwarf_Die *die)
{
	const char *mangled = die_linkage_name(die);
	const char *name = dwarf_diename(die) ?: mangled;
	/* In C, a linkage name is an assembler label, such as glibc's __GI_memcpy. */
	if (mangled && mangled[0] == '_' && (mangled[1] == 'Z' || mangled[1] == 'R'))
		return must_strdup(mangled);
	AUTO_BUFFER struct buffer scopes = { 0 };
	Dwarf_Die origin = function_origin(*die), scope;
	bool has_scopes = name && dwarf_diecu(&origin, &scope, NULL, NULL) && !is_c(&scope);
	for (int depth = 0; has_scopes && depth < MAX_DIE_DEPTH && step_towards(&scope, &origin); depth++)
		if (scope_name(&scope))
			buffer_printf(&scopes, "%s::", scope_name(&scope));
	return must_asprintf("%s%s", buffer_text(&scopes), name ?: "[unknown]");
}
