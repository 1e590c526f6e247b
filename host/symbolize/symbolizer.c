#include "host/symbolize/symbolizer.h"

#include <fnmatch.h>
#include <string.h>

#include "common/kernel_symbols.h"
#include "host/binary/demangle.h"
#include "host/symbolize/module_names.h"

#define KERNEL_FILE "[kernel.kallsyms]"

/* A stretch of code that the recording itself names. */
struct announced {
	uint64_t start, end;
	uint64_t entry;                  /* Where its function starts. */
	const struct function *function; /* NULL if it has no name. */
	const char *suffix;
};

typedef VEC(struct announced) announced_list; /* By address, none overlapping. */

struct symbolizer {
	struct interner strings;
	struct naming naming;
	struct map modules;           /* The names of each. */
	struct map functions_by_path; /* A map for each, so that the builds of one file add up. */

	announced_list kernel_symbols;
	struct map jit_symbols;        /* An announced_list for each pid. */
	struct map functions;          /* Of announced symbols, by name and file. */
	struct map locations;          /* In those, by function and address. */
	VEC(struct location *) packed; /* An array for each frame. */
};

struct symbolizer *symbolizer_new(void)
{
	return must_calloc(1, sizeof(struct symbolizer));
}

static void forget_announcements(struct symbolizer *symbolizer)
{
	vec_free(&symbolizer->kernel_symbols);
	map_for_each(entry, &symbolizer->jit_symbols)
		vec_free((announced_list *)entry->value);
	map_free_with_values(&symbolizer->jit_symbols);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	map_for_each(entry, &symbolizer->modules)
		module_names_free(entry->value);
	map_free(&symbolizer->modules);
	map_for_each(entry, &symbolizer->functions_by_path)
		map_free_with_values(entry->value);
	map_free_with_values(&symbolizer->functions_by_path);
	forget_announcements(symbolizer);
	map_free_with_values(&symbolizer->functions);
	map_free_with_values(&symbolizer->locations);
	vec_for_each(locations, &symbolizer->packed)
		free(*locations);
	vec_free(&symbolizer->packed);
	interner_free(&symbolizer->strings);
	free(symbolizer);
}

void symbolizer_set_naming(struct symbolizer *symbolizer, struct naming naming)
{
	symbolizer->naming = naming;
}

static const struct function *announced_function(struct symbolizer *symbolizer, const char *mangled,
                                                 const char *file, bool is_kernel)
{
	mangled = intern(&symbolizer->strings, mangled);
	file = intern(&symbolizer->strings, file);
	struct function *function =
		map_get_or_new(&symbolizer->functions, key_of(mangled), key_of(file), sizeof(*function));
	if (!function->name) {
		AUTO_FREE char *name = demangle(mangled, DEMANGLE_NAME);
		*function = (struct function){ intern(&symbolizer->strings, name ?: mangled), mangled, file,
			                       .is_kernel = is_kernel, .has_symbol = true };
	}
	return function;
}

/* It ends every symbol that it overlaps. */
static void announce(announced_list *list, struct announced symbol)
{
	if (symbol.start >= symbol.end)
		return;
	size_t first = vec_count_up_to(list, end, symbol.start),
	       past = vec_count_up_to(list, start, symbol.end - 1);
	vec_reserve(list, list->count + 1);
	memmove(list->items + first + 1, list->items + past, (list->count - past) * sizeof(symbol));
	list->items[first] = symbol;
	list->count += first + 1 - past;
}

static void add_kernel_symbol(struct symbolizer *symbolizer, const struct entry *entry)
{
	const char *module = entry->kernel_symbol.module, *name = entry->kernel_symbol.name;
	/* The linker's label for the end of a section names no code. */
	if (!fnmatch("__*_text_end", name, 0))
		return;
	AUTO_FREE char *file = *module ? must_asprintf("[%s]", module) : NULL;
	AUTO_FREE char *stem = must_strndup(name, symbol_stem_length(name));
	announce(&symbolizer->kernel_symbols,
	         (struct announced){
			 .start = entry->kernel_symbol.start,
			 .end = entry->kernel_symbol.end,
			 .entry = entry->kernel_symbol.start,
			 .function = announced_function(symbolizer, stem, file ?: KERNEL_FILE, true),
			 .suffix = name[strlen(stem)] ? intern(&symbolizer->strings, name + strlen(stem))
	                                              : NULL,
		 });
}

static void add_jit_symbol(struct symbolizer *symbolizer, const struct jit_symbol_entry *symbol)
{
	AUTO_FREE char *file = must_asprintf("/tmp/perf-%u.map", symbol->pid);
	announce(map_get_or_new(&symbolizer->jit_symbols, symbol->pid, 0, sizeof(announced_list)),
	         (struct announced){
			 .start = symbol->start,
			 .end = symbol->end,
			 .entry = symbol->start - symbol->offset_in_function,
			 .function = *symbol->name ? announced_function(symbolizer, symbol->name, file, false)
	                                           : NULL,
		 });
}

void symbolizer_apply(struct symbolizer *symbolizer, const struct entry *entry)
{
	if (entry->kind == ENTRY_SEGMENT) {
		forget_announcements(symbolizer);
	} else if (entry->kind == ENTRY_KERNEL_SYMBOL) {
		add_kernel_symbol(symbolizer, entry);
	} else if (entry->kind == ENTRY_JIT_SYMBOL) {
		add_jit_symbol(symbolizer, &entry->jit_symbol);
	} else if (entry->kind == ENTRY_EXEC ||
	           (entry->kind == ENTRY_FORK && entry->task.pid != entry->task.parent_pid)) {
		announced_list *list = map_get(&symbolizer->jit_symbols, entry->task.pid, 0);
		if (list)
			list->count = 0;
	}
}

static const struct announced *find_announced(const announced_list *list, uint64_t address)
{
	size_t count = list ? vec_count_up_to(list, start, address) : 0;
	return count && address < list->items[count - 1].end ? &list->items[count - 1] : NULL;
}

static const struct location *announced_location(struct symbolizer *symbolizer,
                                                 const struct announced *symbol, uint64_t address)
{
	struct location *location =
		map_get_or_new(&symbolizer->locations, key_of(symbol->function), address, sizeof(*location));
	*location = (struct location){ .function = symbol->function,
		                       .offset = address,
		                       .offset_in_function = address - symbol->entry,
		                       .symbol_suffix = symbol->suffix };
	return location;
}

const struct location *symbolize_kernel(struct symbolizer *symbolizer, uint64_t address)
{
	/* With no symbols nothing tells where a function starts, so they all add up as one. */
	static const struct function unnamed = { "[kernel]", "[kernel]", KERNEL_FILE, .is_kernel = true };
	const struct announced none = { .entry = address, .function = &unnamed };
	return announced_location(symbolizer, find_announced(&symbolizer->kernel_symbols, address) ?: &none,
	                          address);
}

bool is_kernel_return_point(const struct symbolizer *symbolizer, uint64_t address)
{
	const struct announced *symbol = find_announced(&symbolizer->kernel_symbols, address);
	return symbol && symbol->start == address && kernel_name_is_return_point(symbol->function->name);
}

const struct location *symbolize_generated(struct symbolizer *symbolizer, uint32_t pid, uint64_t address)
{
	const struct announced *symbol = find_announced(map_get(&symbolizer->jit_symbols, pid, 0), address);
	return symbol && symbol->function ? announced_location(symbolizer, symbol, address) : NULL;
}

const char *generated_function_at(const struct symbolizer *symbolizer, uint32_t pid, uint64_t address,
                                  uint64_t *start)
{
	const struct announced *symbol = find_announced(map_get(&symbolizer->jit_symbols, pid, 0), address);
	if (!symbol || !symbol->function)
		return NULL;
	*start = symbol->entry;
	return symbol->function->name;
}

static struct map *functions_of(struct symbolizer *symbolizer, const struct module *module)
{
	return map_get_or_new(&symbolizer->functions_by_path, key_of(module->path), 0, sizeof(struct map));
}

const struct location *symbolize_user(struct symbolizer *symbolizer, struct module *module,
                                      uint64_t file_offset)
{
	static const struct function unknown_function = { "[unknown]", "[unknown]", "[unknown]",
		                                          .has_symbol = false };
	static const struct location unknown = { .function = &unknown_function };
	if (!module)
		return &unknown;
	struct module_names *names = map_get(&symbolizer->modules, key_of(module), 0);
	if (!names) {
		names = module_names_new(module, symbolizer->naming, &symbolizer->strings,
		                         functions_of(symbolizer, module));
		map_put(&symbolizer->modules, key_of(module), 0, names);
	}
	return module_names_locate(names, file_offset);
}

static const char *text_or_null(struct symbolizer *symbolizer, const char *text)
{
	return *text ? intern(&symbolizer->strings, text) : NULL;
}

/* It is keyed as the same function from a file would be, so that a pack and a recording add up. */
static const struct function *packed_function(struct symbolizer *symbolizer, const struct module *module,
                                              const struct packed_name *packed)
{
	struct interner *strings = &symbolizer->strings;
	const struct function described = {
		.name = intern(strings, packed->name),
		.mangled = intern(strings, packed->mangled),
		.file = intern(strings, packed->file),
		.definition = { text_or_null(symbolizer, packed->defined_in), packed->defined_at },
		.is_kernel = packed->is_kernel,
		.has_symbol = packed->has_symbol,
	};
	struct function *function =
		module ? map_get_or_new(functions_of(symbolizer, module), key_of(described.name),
	                                function_variant(strings, described.mangled, packed->defined_at),
	                                sizeof(*function))
		       : map_get_or_new(&symbolizer->functions, key_of(described.mangled),
	                                key_of(described.file), sizeof(*function));
	if (!function->name)
		*function = described;
	return function;
}

const struct location *symbolize_packed(struct symbolizer *symbolizer, struct module *module,
                                        const struct packed_frame *frame)
{
	size_t count = symbolizer->naming.no_inline ? 1 : frame->name_count;
	struct location *locations = must_calloc(count, sizeof(*locations));
	vec_push(&symbolizer->packed, locations);
	for (size_t i = 0; i < count; i++) {
		const struct packed_name *name = &frame->names[frame->name_count - count + i];
		locations[i] = (struct location){
			.function = packed_function(symbolizer, module, name),
			.inlined_into = i + 1 < count ? &locations[i + 1] : NULL,
			/* Without inlined frames, the physical one has the instruction's own line. */
			.source = { text_or_null(symbolizer, frame->names[i].source_file),
			            frame->names[i].source_line },
			.module = module,
			.offset = frame->offset,
			.offset_in_function = frame->offset_in_function,
			.symbol_suffix = text_or_null(symbolizer, name->suffix),
		};
	}
	return locations;
}
