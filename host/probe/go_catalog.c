#include "host/probe/go_catalog.h"

#include <string.h>

#include "host/base/message.h"
#include "host/binary/go_table.h"

#define NO_INLINING "build it with -gcflags=all=-l"

struct inlined_calls {
	size_t count;
	const char *name, *caller; /* Of the first. */
};

static struct go_table *open_table(const struct probed_file *file)
{
	struct go_table *table;
	struct error ignored;
	return go_table_open(file->binary, &table, &ignored) ? table : NULL;
}

/* The file's symbols then have the table's own string. */
static bool lacks_symbol(const struct probed_file *file, const struct go_function *function)
{
	const struct symbol *symbol = symbol_table_find(&file->symbols, function->entry);
	return symbol && symbol->name == function->name;
}

void catalog_add_go(struct catalog *catalog, const struct probed_file *file)
{
	struct go_table *table;
	struct error err;
	if (!go_table_open(file->binary, &table, &err))
		message_warning("%s: %s. Only its symbols and DWARF are used.", file->path, err.text);
	struct map written = { 0 };
	/* A call that goes through a wrapper goes on to its namesake, so the wrappers come second. */
	for (int takes_generated = 0; takes_generated <= 1; takes_generated++) {
		for (size_t i = 0; i < go_function_count(table); i++) {
			struct go_function function;
			if (!go_function_by_index(table, i, &function) || !lacks_symbol(file, &function) ||
			    go_is_generated(table, &function) != takes_generated)
				continue;
			const char *name = intern(&catalog->names, function.name);
			if (!takes_generated)
				map_put(&written, key_of(name), 0, catalog);
			if (!takes_generated || !map_get(&written, key_of(name), 0))
				vec_push(&catalog->symbols, (struct function_copy){ .address = function.entry,
				                                                    .name = name,
				                                                    .symbol = name });
		}
	}
	map_free(&written);
	go_table_close(table);
}

/* `wanted` has the names as `names` keeps them. */
static struct inlined_calls find_inlined_calls(const struct probed_file *file, struct interner *names,
                                               const struct map *wanted)
{
	struct inlined_calls found = { 0 };
	struct go_table *table = file->debug_info ? NULL : open_table(file);
	for (size_t i = 0; i < go_function_count(table); i++) {
		struct go_function function;
		if (!go_function_by_index(table, i, &function))
			continue;
		for (size_t left = go_inlined_call_count(table, &function); left--;) {
			struct go_inlined_call call;
			if (!go_inlined_call_by_index(table, &function, left, &call) ||
			    !map_get(wanted, key_of(intern(names, call.name)), 0))
				continue;
			if (!found.count)
				found = (struct inlined_calls){ .name = call.name, .caller = function.name };
			found.count++;
		}
	}
	go_table_close(table);
	return found;
}

void warn_of_inlined_go_calls(const struct probed_file *file, const copy_list *copies)
{
	struct interner names = { 0 };
	struct map wanted = { 0 };
	vec_for_each(copy, copies)
		map_put(&wanted, key_of(intern(&names, copy->name)), 0, &wanted);
	struct inlined_calls found = find_inlined_calls(file, &names, &wanted);
	if (found.count)
		message_warning("%zu inlined %s not probed, such as that of %s in %s.\n"
		                "Give the program's DWARF with --debug-dir, or " NO_INLINING ".",
		                found.count, found.count == 1 ? "call is" : "calls are", found.name,
		                found.caller);
	map_free(&wanted);
	interner_free(&names);
}

bool check_not_only_inlined_in_go(const struct probed_file *file, const struct probe_spec *spec,
                                  struct error *err)
{
	struct interner names = { 0 };
	struct map wanted = { 0 };
	map_put(&wanted, key_of(intern(&names, spec->function)), 0, &wanted);
	struct inlined_calls found = find_inlined_calls(file, &names, &wanted);
	map_free(&wanted);
	interner_free(&names);
	return !found.count ||
	       spec_error(
		       err, spec->place, false,
		       "every call of %s was inlined, as in %s. Give the program's DWARF with --debug-dir, or " NO_INLINING,
		       spec->function, found.caller);
}
