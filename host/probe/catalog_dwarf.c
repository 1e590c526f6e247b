#include <dwarf.h>
#include <string.h>

#include "host/binary/demangle.h"
#include "host/probe/attributes.h"
#include "host/probe/catalog.h"
#include "host/probe/coroutines.h"

void functions_at(struct probed_file *file, uint64_t address, die_list *functions)
{
	debug_info_scopes_at(file->debug_info, address, functions);
	size_t kept = 0;
	vec_for_each(scope, functions)
		if (dwarf_tag(scope) == DW_TAG_subprogram || dwarf_tag(scope) == DW_TAG_inlined_subroutine)
			functions->items[kept++] = *scope;
	functions->count = kept;
}

Dwarf_Die function_die(struct probed_file *file, const struct function_copy *copy)
{
	if (copy->die.addr || copy->is_alien)
		return copy->die;
	die_list functions = { 0 };
	functions_at(file, copy->address, &functions);
	Dwarf_Die die = functions.count ? functions.items[0] : (Dwarf_Die){ 0 };
	vec_free(&functions);
	return die;
}

static uint64_t number_of(Dwarf_Die *die, unsigned attribute)
{
	uint64_t number;
	return die_number(die, attribute, &number) ? number : 0;
}

/* When GCC inlines a .part back, it shows as a call of the function from its own declaration. */
static bool is_inlined_part(Dwarf_Die *call, Dwarf_Die *caller)
{
	uint64_t column = number_of(call, DW_AT_call_column);
	return number_of(call, DW_AT_call_line) == number_of(call, DW_AT_decl_line) &&
	       column == number_of(call, DW_AT_decl_column) &&
	       (column || function_origin(*call).addr == function_origin(*caller).addr);
}

struct die_walk {
	struct catalog *catalog;
	struct probed_file *file;
	copy_list copies;
	/* By origin. GCC gives a C++ function that is not public no linkage name. */
	struct map qualifiers, symbols;
};

/* Where functions were merged, the symbol at an address may be another one's. */
static bool is_mangled_name_of(const char *symbol, Dwarf_Die *function)
{
	const char *name = dwarf_diename(function) ?: "";
	size_t length = strcspn(name, "<");
	if (strncmp(symbol, "_Z", 2) != 0)
		return false;
	if (!length || *name == '~' || !strncmp(name, "operator", strlen("operator")))
		return true;
	AUTO_FREE char *mangled = must_asprintf("%zu%.*s", length, (int)length, name);
	return strstr(symbol, mangled);
}

static void add_function(struct die_walk *walk, Dwarf_Die *die, uint64_t address)
{
	struct function_copy copy = { .address = address, .die = *die };
	const struct symbol *symbol = symbol_table_find(&walk->file->symbols, address);
	if (symbol && symbol->start == address) {
		copy.continues_coroutine = symbol_continues_coroutine(symbol->name);
		copy.is_fragment = copy.continues_coroutine || symbol_is_fragment(symbol->name);
		if (!copy.continues_coroutine && !die_linkage_name(die) &&
		    is_mangled_name_of(symbol->name, die))
			map_put(&walk->symbols, key_of(function_origin(*die).addr), 0, (void *)symbol->name);
	}
	vec_push(&walk->copies, copy);
}

/* One with no mangled name may yet take a symbol's, which the selection knows nothing of. */
static bool is_wanted_call(const struct catalog *catalog, Dwarf_Die *call)
{
	if (catalog->is_whole)
		return true;
	Dwarf_Die origin = function_origin(*call);
	return map_get(&catalog->selection.origins, key_of(origin.addr), 0) ||
	       !dwarf_hasattr(&origin, DW_AT_linkage_name);
}

static void add_inlined_call(struct die_walk *walk, Dwarf_Die *call, Dwarf_Die *caller)
{
	struct function_copy copy = { .die = *call, .is_inlined = true };
	if (!is_wanted_call(walk->catalog, call) || !die_entry_address(call, &copy.address))
		return;
	copy.continues_coroutine = call_continues_coroutine(call, caller);
	copy.is_fragment = copy.continues_coroutine || is_inlined_part(call, caller);
	vec_push(&walk->copies, copy);
}

static void note_if_discarded(struct die_walk *walk, Dwarf_Die *die)
{
	Dwarf_Addr start, end;
	if (dwarf_lowpc(die, &start) || start || dwarf_highpc(die, &end))
		return;
	uint64_t *reach = map_get_or_new(&walk->catalog->discarded, key_of(die->cu), 0, sizeof(*reach));
	*reach = MAX_OF(*reach, end);
}

static const char *inner_qualifier(struct die_walk *walk, Dwarf_Die *die, const char *qualifier)
{
	int tag = dwarf_tag(die);
	bool is_named_scope = tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	                      tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
	const char *name = is_named_scope ? dwarf_diename(die) : NULL;
	if (!name)
		return qualifier;
	AUTO_FREE char *joined = must_asprintf("%s%s::", qualifier, name);
	return intern(&walk->catalog->names, joined);
}

/* `caller` is the enclosing function that has code, if any. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH.
static void walk_children(struct die_walk *walk, Dwarf_Die *parent, Dwarf_Die *caller, const char *qualifier,
                          unsigned depth)
{
	die_for_each_child(child, parent) {
		if (depth >= MAX_DIE_DEPTH || !die_may_hold_functions(&child))
			continue;
		Dwarf_Die *inner_caller = caller;
		uint64_t address;
		if (dwarf_tag(&child) == DW_TAG_subprogram) {
			if (!caller && !dwarf_hasattr(&child, DW_AT_declaration))
				vec_push(&walk->catalog->definitions, child);
			if (*qualifier)
				map_put(&walk->qualifiers, key_of(child.addr), 0, (void *)qualifier);
			inner_caller = die_entry_address(&child, &address) ? &child : NULL;
			if (inner_caller)
				add_function(walk, &child, address);
			else
				note_if_discarded(walk, &child);
		} else if (dwarf_tag(&child) == DW_TAG_inlined_subroutine && caller) {
			inner_caller = &child;
			add_inlined_call(walk, &child, caller);
		}
		if (dwarf_haschildren(&child) > 0)
			walk_children(walk, &child, inner_caller, inner_qualifier(walk, &child, qualifier),
			              depth + 1);
	}
}

/* Fills in the names that every copy of one function has. */
static void name_function(struct die_walk *walk, Dwarf_Die *die, struct function_copy *names)
{
	uint64_t origin = key_of(function_origin(*die).addr);
	const char *mangled = die_linkage_name(die) ?: map_get(&walk->symbols, origin, 0),
		   *name = dwarf_diename(die);
	if (mangled) {
		AUTO_FREE char *stem = must_strndup(mangled, symbol_stem_length(mangled));
		catalog_name_copy(walk->catalog, names, stem);
	}
	if (name && !names->signature) {
		const char *qualifier = map_get(&walk->qualifiers, origin, 0);
		AUTO_FREE char *joined = must_asprintf("%s%s", qualifier ?: "", name);
		names->name = intern(&walk->catalog->names, joined);
	}
}

static void keep_named_copies(struct die_walk *walk)
{
	struct map named = { 0 };
	vec_for_each(copy, &walk->copies) {
		uint64_t origin = key_of(function_origin(copy->die).addr),
			 mangled = key_of(die_linkage_name(&copy->die));
		struct function_copy *names = map_get_or_new(&named, origin, mangled, sizeof(*names));
		if (!names->name)
			name_function(walk, &copy->die, names);
		copy->name = names->name;
		copy->signature = names->signature;
		/* A mangled name that was typed means its clones and inlined calls too. */
		copy->symbol = copy->is_fragment ? NULL : names->symbol;
		copy->is_fragment |= mangled && names->is_fragment;
		if (copy->name)
			vec_push(&walk->catalog->copies, *copy);
	}
	map_free_with_values(&named);
}

void catalog_add_dwarf(struct catalog *catalog, struct probed_file *file)
{
	struct die_walk walk = { .catalog = catalog, .file = file };
	const die_list *units = debug_info_units(file->debug_info);
	for (size_t i = 0; i < units->count; i++)
		if (catalog->is_whole || catalog->selection.units[i])
			walk_children(&walk, &units->items[i], NULL, "", 0);
	keep_named_copies(&walk);
	vec_free(&walk.copies);
	map_free(&walk.qualifiers);
	map_free(&walk.symbols);
}
