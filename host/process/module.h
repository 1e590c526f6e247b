/* A module is one build of one file of the board, shared by all processes that map it. */
#pragma once

#include "host/base/intern.h"
#include "host/binary/debug_info.h"
#include "host/binary/eh_frame.h"
#include "host/binary/go_table.h"
#include "host/binary/symbols.h"
#include "host/code/function_map.h"
#include "host/store/store.h"

enum module_kind {
	MODULE_FILE,
	MODULE_VDSO,
	MODULE_UPROBES,   /* The kernel's trampolines. */
	MODULE_ANONYMOUS, /* Generated code. */
};

struct module {
	enum module_kind kind;
	const char *path; /* On the board. */
	struct identity identity;

	bool is_packed; /* A pack holds its names, which came from its files. */

	/* Set by module_load. */
	bool is_loaded;
	struct stored_files files;
	struct image *binary, *debug; /* NULL when not found. */
	struct eh_frame eh_frame;
	uint64_t entry_point;
	struct go_table *go_table; /* NULL if it has none that can be read. */
	bool has_unread_go_table;

	struct module_set *set;
	bool has_read_symbols;
	struct symbol_table symbols; /* Use module_symbols. */
	bool has_read_debug_info;
	struct debug_info *debug_info;     /* Use module_debug_info. */
	struct function_map *function_map; /* Use module_function_map. */
};

struct vdso_image {
	struct identity identity;
	void *bytes;
	size_t size;
};

/* Set `store`, which must outlive it, and zero the rest. */
struct module_set {
	struct store *store;
	VEC(struct module *) list; /* In the order first seen. */
	struct map by_key;
	struct interner strings;
	VEC(struct vdso_image) vdsos;
};

/* Finds or adds the module, without touching any file. It lives as long as the set. */
struct module *module_set_get(struct module_set *set, const char *path, const struct identity *identity);
void module_set_add_vdso(struct module_set *set, const void *bytes, size_t size);
void module_set_free(struct module_set *set);

/* Looks for its files, the first time. Returns whether there is a binary. */
bool module_load(struct module *module);
/* Empty without a binary. */
const struct symbol_table *module_symbols(struct module *module);
/* Opened when first asked for, and valid as long as the module. NULL without DWARF. */
struct debug_info *module_debug_info(struct module *module);
/* It must have a binary. */
struct function_map *module_function_map(struct module *module);
/* Whether it holds code that a runtime made, and no ELF file. Accepts NULL. */
bool module_is_generated(const struct module *module);
/* A path without its folders. */
const char *short_file_name(const char *path);
