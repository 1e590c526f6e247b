#include "host/variable/variables.h"
#include "host/binary/source.h"

#include <dwarf.h>
#include <string.h>

#include "host/binary/data_symbols.h"
#include "host/probe/attributes.h"
#include "host/type/enclosing.h"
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

/* A definition that points at its declaration is at the top of the unit with gcc, and in a namespace with
 * clang. */
static void consider_specified(struct global_candidates *search, Dwarf_Die *declaration, Dwarf_Die *parent,
                               unsigned depth)
{
	Dwarf_Die declared;
	die_for_each_child(child, parent) {
		if (dwarf_tag(&child) == DW_TAG_namespace && depth < MAX_NAMESPACE_DEPTH)
			consider_specified(search, declaration, &child, depth + 1);
		else if (dwarf_tag(&child) == DW_TAG_variable &&
		         die_follow(&child, DW_AT_specification, &declared) &&
		         declared.addr == declaration->addr)
			consider(search, &child);
	}
}

static void consider_definitions(struct global_candidates *search, Dwarf_Die *declaration)
{
	Dwarf_Die unit;
	consider(search, declaration);
	if (!is_defined(declaration) && dwarf_diecu(declaration, &unit, NULL, NULL))
		consider_specified(search, declaration, &unit, 0);
}

static void search_in(Dwarf_Die *parent, const char *name, unsigned depth, struct global_candidates *search)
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
			search_in(&child, name + length + 2, depth + 1, search);
		else if (tag == DW_TAG_namespace && depth < MAX_NAMESPACE_DEPTH && !own)
			search_in(&child, name, depth + 1, search);
	}
}

static enum global_search search_units(const struct site_frame *frame, const char *name, Dwarf_Die *out)
{
	struct global_candidates search = { 0 };
	Dwarf_Die top = frame->unit;
	if (top.addr)
		search_in(&top, name, 0, &search);
	bool is_own = search.definition.addr ||
	              (search.declaration.addr && !die_flag(&search.declaration, DW_AT_external));
	bool wants_exported = !is_own && search.declaration.addr;
	vec_for_each(unit, debug_info_units(frame->file->debug_info))
		if (!is_own && !search.is_exported && unit->addr != top.addr)
			search_in(unit, name, 0, &search);
	bool takes_definition = search.definition.addr && (search.is_exported || !wants_exported);
	*out = takes_definition ? search.definition : search.declaration;
	if (takes_definition && !search.is_exported && search.private_count > 1)
		return GLOBAL_AMBIGUOUS;
	return out->addr ? GLOBAL_FOUND : GLOBAL_NONE;
}

static bool declares(Dwarf_Die parent, const char *name)
{
	struct global_candidates search = { 0 };
	if (parent.addr)
		search_in(&parent, name, 0, &search);
	return search.declaration.addr || search.definition.addr;
}

typedef VEC(char *) qualified_names;

static void qualified_names_free(qualified_names *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

#define AUTO_QUALIFIED_NAMES __attribute__((cleanup(qualified_names_free)))

/* The name as it is, and then in each namespace and class around the site's function, from the outermost. */
static qualified_names names_around_site(const struct site_frame *frame, const char *name)
{
	qualified_names names = { 0 };
	vec_push(&names, must_strdup(name));
	if (!frame->site->scope.addr)
		return names;
	AUTO_BUFFER struct buffer prefix = { 0 };
	die_list scopes = enclosing_scopes(frame->site->scope);
	vec_for_each(scope, &scopes) {
		const char *own = dwarf_diename(scope);
		if (!own)
			continue;
		buffer_printf(&prefix, "%s::", own);
		vec_push(&names, must_asprintf("%s%s", buffer_text(&prefix), name));
	}
	vec_free(&scopes);
	return names;
}

/* Appends the name as each namespace that has it qualifies it, as far as two that differ. */
static void add_names_in_namespaces(Dwarf_Die *parent, const char *prefix, const char *name, unsigned depth,
                                    qualified_names *names)
{
	die_for_each_child(child, parent) {
		if (dwarf_tag(&child) != DW_TAG_namespace || depth == MAX_NAMESPACE_DEPTH || names->count > 1)
			continue;
		const char *own = dwarf_diename(&child);
		AUTO_FREE char *inner = own ? must_asprintf("%s%s::", prefix, own) : must_strdup(prefix);
		AUTO_FREE char *qualified = must_asprintf("%s%s", inner, name);
		bool is_listed = names->count && !strcmp(names->items[0], qualified);
		if (!is_listed && declares(child, name))
			vec_push(names, pointer_take(&qualified));
		add_names_in_namespaces(&child, inner, name, depth + 1, names);
	}
}

static enum global_search search_other_namespaces(const struct site_frame *frame, const char *name,
                                                  Dwarf_Die *out)
{
	AUTO_QUALIFIED_NAMES qualified_names names = { 0 };
	Dwarf_Die top = frame->unit;
	if (top.addr)
		add_names_in_namespaces(&top, "", name, 0, &names);
	bool is_own = names.count;
	vec_for_each(unit, debug_info_units(frame->file->debug_info))
		if (!is_own)
			add_names_in_namespaces(unit, "", name, 0, &names);
	if (names.count > 1)
		return GLOBAL_AMBIGUOUS;
	return names.count ? search_units(frame, names.items[0], out) : GLOBAL_NONE;
}

enum global_search global_find(const struct site_frame *frame, const char *name, Dwarf_Die *out)
{
	if (!frame->file->debug_info)
		return GLOBAL_NONE;
	if (!strncmp(name, "::", 2))
		return search_units(frame, name + 2, out);
	AUTO_QUALIFIED_NAMES qualified_names names = names_around_site(frame, name);
	for (size_t i = names.count; i--;)
		if (declares(frame->unit, names.items[i]))
			return search_units(frame, names.items[i], out);
	for (size_t i = names.count; i--;) {
		enum global_search result = search_units(frame, names.items[i], out);
		if (result != GLOBAL_NONE)
			return result;
	}
	return search_other_namespaces(frame, name, out);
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
