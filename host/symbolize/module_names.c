#include "host/symbolize/module_names.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "host/binary/demangle.h"
#include "host/binary/line_table.h"
#include "host/binary/plt.h"
#include "host/binary/source.h"
#include "host/symbolize/dwarf_names.h"

#define GENERATED_CODE "[generated code]"

struct module_names {
	struct module *module;
	struct naming naming;
	struct interner *strings;

	struct map locations;   /* By file offset, and depth from the innermost frame. */
	struct map *functions;  /* By name, and what tells namesakes apart. */
	struct map known;       /* The same functions, by a symbol or by a DIE's origin. */
	struct map copies;      /* By unit and origin, the symbol of a copy that is not inlined. */
	struct map line_tables; /* By unit. */
	die_list scopes;
	bool has_read_plt;
	struct symbol_table plt;
};

struct module_names *module_names_new(struct module *module, struct naming naming, struct interner *strings,
                                      struct map *functions)
{
	const struct module_names names = {
		.module = module, .naming = naming, .strings = strings, .functions = functions
	};
	return must_memdup(&names, sizeof(names));
}

void module_names_free(struct module_names *names)
{
	map_free_with_values(&names->locations);
	map_free(&names->known);
	map_free(&names->copies);
	map_for_each(entry, &names->line_tables)
		line_table_free(entry->value);
	map_free_with_values(&names->line_tables);
	vec_free(&names->scopes);
	symbol_table_free(&names->plt);
	free(names);
}

/* Frees `text`, which may be NULL. */
static const char *adopt(struct module_names *names, char *text)
{
	const char *kept = text ? intern(names->strings, text) : NULL;
	free(text);
	return kept;
}

static struct debug_info *wanted_dwarf(struct module_names *names)
{
	return names->naming.no_inline && !names->naming.with_lines ? NULL : module_debug_info(names->module);
}

uint64_t function_variant(struct interner *strings, const char *mangled, unsigned line)
{
	AUTO_FREE char *signature = line ? NULL : demangle(mangled, DEMANGLE_SIGNATURE);
	return signature ? key_of(intern(strings, signature)) : line;
}

/* `die` may be NULL. */
static const struct function *function_named(struct module_names *names, const char *mangled, Dwarf_Die *die)
{
	const char *name = adopt(names, demangle(mangled, DEMANGLE_NAME)) ?: mangled;
	unsigned line = die ? function_first_line(die) : 0;
	uint64_t variant = function_variant(names->strings, mangled, line);
	struct function *function =
		map_get_or_new(names->functions, key_of(name), variant, sizeof(*function));
	if (function->name)
		return function;
	*function = (struct function){ name, mangled, names->module->path, .has_symbol = true };
	if (die && names->naming.with_lines)
		function->definition =
			(struct source_line){ adopt(names, die_file_path(die, DW_AT_decl_file)), line };
	return function;
}

static const struct function *symbol_function(struct module_names *names, const struct symbol *symbol)
{
	const struct function *function = map_get(&names->known, key_of(symbol), 0);
	if (function)
		return function;
	die_list scopes = { 0 };
	debug_info_scopes_at(wanted_dwarf(names), symbol->start, &scopes);
	size_t length = symbol_stem_length(symbol->name) ?: strlen(symbol->name);
	function = function_named(names, adopt(names, must_strndup(symbol->name, length)),
	                          scopes.count > 1 ? &scopes.items[1] : NULL);
	vec_free(&scopes);
	map_put(&names->known, key_of(symbol), 0, (void *)function);
	return function;
}

static void index_copies(struct module_names *names, Dwarf_Die *unit)
{
	map_put(&names->copies, key_of(unit->addr), 0, names);
	die_list functions = debug_info_functions(wanted_dwarf(names), unit);
	vec_for_each(function, &functions) {
		uint64_t entry, origin = key_of(function_origin(*function).addr);
		const struct symbol *symbol =
			die_entry_address(function, &entry)
				? symbol_table_find(module_symbols(names->module), entry)
				: NULL;
		if (!symbol || symbol->start != entry)
			continue;
		/* A clone is named after the function's private name, and only the whole has its aliases. */
		if (symbol->name[symbol_stem_length(symbol->name)] != '.' ||
		    !map_get(&names->copies, key_of(unit->addr), origin))
			map_put(&names->copies, key_of(unit->addr), origin, (void *)symbol);
	}
	vec_free(&functions);
}

/* DWARF may know a function by a private alias, or lack its mangled name, so a copy's symbol comes first. */
static const struct function *die_function(struct module_names *names, Dwarf_Die *unit, Dwarf_Die *die)
{
	uint64_t origin = key_of(function_origin(*die).addr);
	const struct function *function = map_get(&names->known, key_of(unit->addr), origin);
	if (function)
		return function;
	if (!map_get(&names->copies, key_of(unit->addr), 0))
		index_copies(names, unit);
	const struct symbol *symbol = map_get(&names->copies, key_of(unit->addr), origin);
	function = symbol ? symbol_function(names, symbol)
	                  : function_named(names, adopt(names, dwarf_function_name(die)), die);
	map_put(&names->known, key_of(unit->addr), origin, (void *)function);
	return function;
}

static const struct function *unnamed_function(struct module_names *names, uint64_t start)
{
	struct function *function =
		map_get_or_new(names->functions, key_of(names->module), start, sizeof(*function));
	if (function->name)
		return function;
	if (module_is_generated(names->module)) {
		*function = (struct function){ GENERATED_CODE, GENERATED_CODE, names->module->path,
			                       .has_symbol = false };
		return function;
	}
	const char *file = short_file_name(names->module->path);
	bool in_brackets = file[0] == '[' && file[strlen(file) - 1] == ']';
	const char *name =
		adopt(names, must_asprintf("[%.*s+0x%" PRIx64 "]", (int)strlen(file) - 2 * in_brackets,
	                                   file + in_brackets, start));
	*function = (struct function){ name, name, names->module->path, .has_symbol = false };
	return function;
}

static const struct symbol *plt_entry_at(struct module_names *names, uint64_t address)
{
	if (!names->has_read_plt)
		names->plt = plt_read(names->module->binary, module_symbols(names->module));
	names->has_read_plt = true;
	return symbol_table_find(&names->plt, address);
}

static const struct function *plt_function(struct module_names *names, const struct symbol *entry)
{
	AUTO_FREE char *demangled = demangle(entry->name, DEMANGLE_NAME);
	const char *mangled =
		adopt(names, must_asprintf("%.*s@plt", (int)strcspn(entry->name, "@"), entry->name));
	const char *name = demangled ? adopt(names, must_asprintf("%s@plt", demangled)) : mangled;
	struct function *function = map_get_or_new(names->functions, key_of(mangled), 0, sizeof(*function));
	*function = (struct function){ name, mangled, names->module->path, .has_symbol = true };
	return function;
}

static bool has_all_symbols(const struct module *module)
{
	GElf_Shdr header;
	return image_section(module->binary, ".symtab", &header) ||
	       (module->debug && image_section(module->debug, ".symtab", &header));
}

/* With nothing to say where it starts, each address is a function of its own. */
static uint64_t unnamed_start(struct module *module, const struct fde *fde, uint64_t address)
{
	if (fde)
		return fde->start;
	const struct mapped_function *function = function_map_find(module_function_map(module), address);
	return function ? function->start : address;
}

/* Fills in the physical frame, given the scopes at its address. */
static void name_physical(struct module_names *names, uint64_t address, struct location *location)
{
	const struct fde *fde = eh_frame_find(&names->module->eh_frame, address);
	const struct symbol *symbol = symbol_table_find(module_symbols(names->module), address);
	/* In a stripped file, the next symbol may lie many functions on. */
	if (symbol && !symbol->is_sized &&
	    (fde ? fde->start > symbol->start : address != symbol->start && !has_all_symbols(names->module)))
		symbol = NULL;
	const struct symbol *plt_entry = symbol && symbol->is_sized ? NULL : plt_entry_at(names, address);
	symbol = plt_entry ?: symbol;
	location->offset_in_function =
		address - (symbol ? symbol->start : unnamed_start(names->module, fde, address));
	if (plt_entry) {
		location->function = plt_function(names, plt_entry);
	} else if (symbol) {
		const char *suffix = symbol->name + symbol_stem_length(symbol->name);
		location->function = symbol_function(names, symbol);
		location->symbol_suffix = *suffix == '.' ? suffix : NULL;
	} else if (names->scopes.count > 1) {
		location->function = die_function(names, &names->scopes.items[0], &names->scopes.items[1]);
	} else {
		location->function = unnamed_function(names, location->offset - location->offset_in_function);
	}
}

static struct source_line line_at(struct module_names *names, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Die skeleton = unit_skeleton(unit);
	struct line_table *table = map_get(&names->line_tables, key_of(unit->addr), 0);
	if (!table) {
		table = map_get_or_new(&names->line_tables, key_of(unit->addr), 0, sizeof(*table));
		*table = line_table_read(&skeleton);
	}
	const struct line_row *row = line_table_find(table, address);
	return row ? (struct source_line){ adopt(names, unit_file_path(&skeleton, row->file)), row->line }
	           : (struct source_line){ 0 };
}

static struct source_line line_of_call(struct module_names *names, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
		line = 0;
	return (struct source_line){ adopt(names, die_file_path(call, DW_AT_call_file)), (unsigned)line };
}

static const struct location *keep(struct module_names *names, size_t depth, const struct location *location)
{
	struct location *kept = must_memdup(location, sizeof(*location));
	map_put(&names->locations, location->offset, depth, kept);
	return kept;
}

/* A wrapper counts as what it wraps. Older tables have no line of a definition, so none is given. */
static const struct function *go_function_of(struct module_names *names, const char *name, const char *file)
{
	name = intern(names->strings, name);
	struct function *function = map_get_or_new(names->functions, key_of(name), 0, sizeof(*function));
	if (!function->name)
		*function = (struct function){ name, name, names->module->path, .has_symbol = true };
	if (file && (!function->definition.file || strstr(function->definition.file, "<autogenerated>")))
		function->definition.file = file;
	return function;
}

static struct source_line go_source(struct module_names *names, const struct go_function *function,
                                    uint64_t address)
{
	struct go_line found = { 0 };
	if (names->naming.with_lines)
		found = go_line_at(names->module->go_table, function, address);
	return (struct source_line){ found.file ? intern(names->strings, found.file) : NULL, found.line };
}

/* DWARF is never asked, so that a program has the same names with and without it. */
static const struct location *locate_in_go(struct module_names *names, const struct go_function *function,
                                           uint64_t address, struct location location)
{
	struct go_inlined_call calls[MAX_GO_INLINE_DEPTH];
	uint64_t places[MAX_GO_INLINE_DEPTH + 1] = { address }; /* For each frame's line, innermost first. */
	size_t depth = 0;
	while (!names->naming.no_inline && depth < MAX_GO_INLINE_DEPTH &&
	       go_inlined_call_at(names->module->go_table, function, places[depth], &calls[depth])) {
		places[depth + 1] = calls[depth].caller_address;
		depth++;
	}
	location.offset_in_function = address - function->entry;
	location.function =
		go_function_of(names, function->name, go_source(names, function, function->entry).file);
	location.source = go_source(names, function, places[depth]);
	while (depth) {
		location.inlined_into = keep(names, depth--, &location);
		location.source = go_source(names, function, places[depth]);
		location.function = go_function_of(names, calls[depth].name, location.source.file);
	}
	return keep(names, 0, &location);
}

const struct location *module_names_locate(struct module_names *names, uint64_t file_offset)
{
	const struct location *known = map_get(&names->locations, file_offset, 0);
	if (known)
		return known;
	struct location location = { .module = names->module, .offset = file_offset };
	struct code_place place;
	if (!module_load(names->module) || !image_code_at(names->module->binary, file_offset, &place)) {
		/* Nothing tells where a generated function starts, so they all add up as one. */
		location.function =
			unnamed_function(names, module_is_generated(names->module) ? 0 : file_offset);
		return keep(names, 0, &location);
	}
	struct go_function go_function;
	if (go_function_at(names->module->go_table, place.address, &go_function))
		return locate_in_go(names, &go_function, place.address, location);
	die_list *scopes = &names->scopes;
	debug_info_scopes_at(wanted_dwarf(names), place.address, scopes);
	name_physical(names, place.address, &location);
	for (size_t i = 2; !names->naming.no_inline && i < scopes->count; i++) {
		if (dwarf_tag(&scopes->items[i]) != DW_TAG_inlined_subroutine)
			continue;
		if (names->naming.with_lines)
			location.source = line_of_call(names, &scopes->items[i]);
		location.inlined_into = keep(names, scopes->count - i, &location);
		location.function = die_function(names, &scopes->items[0], &scopes->items[i]);
		location.symbol_suffix = NULL;
	}
	if (names->naming.with_lines && scopes->count)
		location.source = line_at(names, &scopes->items[0], place.address);
	return keep(names, 0, &location);
}
