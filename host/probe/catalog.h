/* Every copy of every function in a file, by name: symbols with their aliases, clones and inlined calls. */
#pragma once

#include "host/base/intern.h"
#include "host/binary/source.h"
#include "host/probe/name_index.h"

struct function_copy {
	uint64_t address;
	const char *name;      /* Demangled, with no parameters, version or clone's suffix. */
	const char *signature; /* With its parameters; or NULL. */
	const char *symbol;    /* As the file spells it, less any version; or NULL. */
	const char *version;   /* Or NULL. */
	Dwarf_Die die;         /* Its `addr` is NULL for a copy known by its symbol. */
	bool is_inlined, is_ifunc, is_old_version;
	bool is_fragment;         /* A call that reaches it has already passed another copy. */
	bool is_alien;            /* The DWARF at its address is another function's, and it has none. */
	bool continues_coroutine; /* A fragment that holds the function's lines. */
};

typedef VEC(struct function_copy) copy_list;

struct catalog {
	copy_list copies;
	struct interner names;
	/* By unit, as a uint64_t: how far from 0 the DWARF of functions that the linker discarded reaches. */
	struct map discarded;
	die_list definitions; /* Every function that is not inside another, whether or not it has code. */
	bool handles_exceptions, is_go;

	/* Until it is whole, it has the functions and symbols of some units, and some of their inlined calls.
	 */
	bool is_whole;
	copy_list symbols; /* Until one is needed, it has no `name`, and its `symbol` is the file's own. */
	struct name_index *name_index;
	struct dwarf_selection selection;
	unsigned partial_readings;
};

/* It belongs to the file. Each of these reads what it lacks, which moves the copies. */
const struct catalog *catalog_of(struct probed_file *file);
/*
 * These are complete only for what matches; for the function at the address, without the calls inlined in it;
 * or for the two flags.
 */
const struct catalog *catalog_for(struct probed_file *file, const struct name_pattern *pattern);
const struct catalog *catalog_at(struct probed_file *file, uint64_t address);
const struct catalog *catalog_of_language(struct probed_file *file);
void catalog_free(struct catalog *catalog); /* Accepts NULL. */

/* The two halves of reading it. The first adds to `symbols`. */
void catalog_add_symbols(struct catalog *catalog, const struct image *image);
void catalog_add_dwarf(struct catalog *catalog, struct probed_file *file);
/* By address; and then the copy that best stands for it. */
int compare_copies(const void *left, const void *right);
/* Once the copies are sorted: gives each function that was merged into another its own DWARF. */
void catalog_describe_merged(struct catalog *catalog);
/* Sets a copy's symbol, and the names that follow from it. */
void catalog_name_copy(struct catalog *catalog, struct function_copy *copy, const char *symbol);

/*
 * The copies that the spec's FUNC[@FILE] means, by address, each address once: together they are entered once
 * for each call. Fails with suggestions if there is none. `*is_glob` tells whether it was taken as a glob.
 */
bool catalog_find(struct probed_file *file, const struct probe_spec *spec, copy_list *found, bool *is_glob,
                  struct error *err);

/* The copy's own entry, or that of the function that starts at its address; `addr` is NULL with neither. */
Dwarf_Die function_die(struct probed_file *file, const struct function_copy *copy);
/* Replaces `functions` with the function that holds the address, and then the calls inlined there. */
void functions_at(struct probed_file *file, uint64_t address, die_list *functions);
/* Appends the entries of all functions whose code starts at the address. Merging makes several. */
void functions_starting_at(struct probed_file *file, uint64_t entry, die_list *functions);
/* Warns once if other functions run the code of these sites too. */
void warn_of_shared_code(struct probed_file *file, const struct probe_site *sites, size_t count);
