#include "host/variable/variables.h"

#include <dwarf.h>
#include <string.h>

#include "host/binary/data_symbols.h"
#include "host/type/types.h"
#include "host/variable/call.h"
#include "host/variable/go_call.h"
#include "host/variable/location.h"

#define MAX_NAMESPACE_DEPTH 16

struct object variable_locate(const struct site_frame *frame, Dwarf_Die *variable)
{
	if (frame->is_go)
		return go_locate(frame, variable);
	const struct probe_site *site = frame->site;
	bool is_parameter = dwarf_tag(variable) == DW_TAG_formal_parameter;
	bool is_called = frame->is_at_entry && site->scope.addr == frame->function.addr;
	if (!is_parameter && die_flag(variable, DW_AT_external)) {
		Dwarf_Die definition;
		bool is_defined = global_find(frame, dwarf_diename(variable), &definition) == GLOBAL_FOUND;
		return global_locate(frame, is_defined ? &definition : variable);
	}
	struct variable_location location = location_of(frame, variable, is_parameter && site->is_inlined);
	if (location.is_static && !is_parameter)
		return location.object;
	if (site->is_return)
		return object_missing(MARKER_RETURNED);
	if (is_parameter)
		return is_called ? call_argument(frame, variable) : location.object;
	if (site->is_entry || site->is_inlined)
		return object_missing(MARKER_NOT_LIVE);
	/* The lines here may be the other function's, so they do not tell whether it is declared yet. */
	if (frame->is_merged && !location.is_listed)
		return object_missing(MARKER_MERGED);
	if (location.is_described && !location.is_listed && frame_precedes_declaration(frame, variable))
		return object_missing(MARKER_NOT_LIVE);
	return location.object;
}

struct global_candidates {
	Dwarf_Die declaration, definition;
	bool is_exported; /* Of the definition. */
	unsigned private_count;
};

static bool is_defined(Dwarf_Die *variable)
{
	return !dwarf_hasattr(variable, DW_AT_declaration) || dwarf_hasattr(variable, DW_AT_const_value);
}

static void consider(struct global_candidates *search, Dwarf_Die *variable)
{
	bool has_place =
		dwarf_hasattr(variable, DW_AT_location) || dwarf_hasattr(variable, DW_AT_const_value);
	if (!has_place) {
		if (!search->declaration.addr || is_defined(variable))
			search->declaration = *variable;
	} else if (!search->is_exported) {
		search->definition = *variable;
		search->is_exported = die_flag(variable, DW_AT_external);
		search->private_count += !search->is_exported;
	}
}

/* A variable of a namespace or class may be defined at the top of its unit, and point at its declaration. */
static void consider_definitions(struct global_candidates *search, Dwarf_Die *declaration)
{
	Dwarf_Die unit, declared;
	consider(search, declaration);
	if (is_defined(declaration) || !dwarf_diecu(declaration, &unit, NULL, NULL))
		return;
	die_for_each_child(child, &unit)
		if (dwarf_tag(&child) == DW_TAG_variable &&
		    die_follow(&child, DW_AT_specification, &declared) && declared.addr == declaration->addr)
			consider(search, &child);
}

/* `is_loose` lets the name start in any namespace. */
static void search_in(Dwarf_Die *parent, const char *name, bool is_loose, unsigned depth,
                      struct global_candidates *search)
{
	size_t length = strcspn(name, ":");
	die_for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		bool is_variable = tag == DW_TAG_variable ||
		                   (tag == DW_TAG_member && dwarf_hasattr(&child, DW_AT_declaration));
		bool is_scope = tag == DW_TAG_namespace ||
		                (name[length] && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type));
		if ((!is_variable && !is_scope) || dwarf_hasattr(&child, DW_AT_specification))
			continue;
		const char *own = dwarf_diename(&child);
		bool matches = own && !strncmp(own, name, length) && !own[length];
		if (is_variable && matches && !name[length])
			consider_definitions(search, &child);
		else if (is_scope && depth < MAX_NAMESPACE_DEPTH && matches && name[length])
			search_in(&child, name + length + 2, false, depth + 1, search);
		else if (tag == DW_TAG_namespace && depth < MAX_NAMESPACE_DEPTH && (!own || is_loose))
			search_in(&child, name, is_loose, depth + 1, search);
	}
}

static enum global_search search_units(const struct site_frame *frame, const char *name, bool is_loose,
                                       Dwarf_Die *out)
{
	struct global_candidates search = { 0 };
	Dwarf_Die top = frame->unit;
	if (top.addr)
		search_in(&top, name, is_loose, 0, &search);
	bool is_own = search.definition.addr ||
	              (search.declaration.addr && !die_flag(&search.declaration, DW_AT_external));
	bool wants_exported = !is_own && search.declaration.addr;
	vec_for_each(unit, debug_info_units(frame->file->debug_info))
		if (!is_own && !search.is_exported && unit->addr != top.addr)
			search_in(unit, name, is_loose, 0, &search);
	bool takes_definition = search.definition.addr && (search.is_exported || !wants_exported);
	*out = takes_definition ? search.definition : search.declaration;
	if (takes_definition && !search.is_exported && search.private_count > 1)
		return GLOBAL_AMBIGUOUS;
	return out->addr ? GLOBAL_FOUND : GLOBAL_NONE;
}

enum global_search global_find(const struct site_frame *frame, const char *name, Dwarf_Die *out)
{
	if (!frame->file->debug_info)
		return GLOBAL_NONE;
	enum global_search result = search_units(frame, name, false, out);
	return result == GLOBAL_NONE ? search_units(frame, name, true, out) : result;
}

/* A program may have its own copy of a library's variable. The library's code finds it through the GOT. */
struct object global_locate(const struct site_frame *frame, Dwarf_Die *variable)
{
	const struct probed_file *file = frame->file;
	struct variable_location location = location_of(frame, variable, false);
	const char *name = die_linkage_name(variable) ?: dwarf_diename(variable);
	if (!name || !die_flag(variable, DW_AT_external) || location.is_constant)
		return location.object;
	uint64_t got_entry;
	if (data_symbol_got_entry(file->binary, frame->calling, name, &got_entry))
		return object_at(formula_read(file, formula_file_address(file, frame->site, got_entry),
		                              file->arch->word_size));
	if (data_symbol_may_move(file->binary, name))
		return object_missing(MARKER_OTHER_FILE);
	if (location.is_described || is_defined(variable))
		return location.object;
	GElf_Sym symbol;
	if (data_symbol_find(file->binary, SHT_DYNSYM, name, &symbol))
		return object_at(formula_file_address(file, frame->site, symbol.st_value));
	return object_missing(MARKER_OTHER_FILE);
}

void globals_of_unit(const struct site_frame *frame, die_list *variables)
{
	Dwarf_Die unit = frame->unit;
	if (!unit.addr)
		return;
	die_for_each_child(child, &unit)
		if (dwarf_tag(&child) == DW_TAG_variable && dwarf_diename(&child))
			vec_push(variables, child);
}
