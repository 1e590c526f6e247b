/* One search through all of the store's sources, for the rest of this folder. */
#pragma once

#include "host/base/intern.h"
#include "host/store/debug_index.h"
#include "host/store/server.h"

struct store {
	char *cache, *sysroot, *kallsyms; /* Each may be NULL. */
	VEC(struct debug_index *) indexes;
	struct server server;
	struct interner warnings; /* Those given so far. */
};

void store_warn_once(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);

/* How much a wrong file there says. */
enum place_origin {
	FROM_CACHE,
	FROM_USER,  /* The user pointed at it, so it gets a warning. */
	FROM_GUESS, /* Another machine's file, or one that only has the right name. */
};

struct candidate {
	struct stored_file file;
	struct image *image; /* NULL until one is found. */
	bool is_kept;        /* It needs no copy in the cache. */
};

/* Set the first four and zero the rest. A search for FILE_BINARY is for its debug file too. */
struct search {
	struct store *store;
	struct stored_files *files; /* Takes note of each place. */
	struct wanted_file wanted;
	bool may_ask_server;

	struct candidate found, debug; /* `debug` has no image of its own when it is the binary. */
	int debug_worth;
	struct interner seen;
	char *near_miss; /* A warning, for if nothing better turns up. */
};

bool search_is_over(const struct search *search);
/* Each of these does nothing once it is over. */
void search_file(struct search *search, const char *path, enum place_origin source);
void search_cache(struct search *search, enum file_role role);
/* Under the sysroot, or with a `root` of NULL on this machine. It empties the list. */
void search_root(struct search *search, const char *root, path_list *paths);
/* By identity, and then by `name`, which may be NULL. */
void search_folders(struct search *search, const char *name);
void search_server(struct search *search, enum file_role role);

/* Copies what was found into the cache, and gives its paths. `debug` is only for FILE_BINARY. */
void search_remember(struct search *search, struct stored_file *found, struct stored_file *debug);
void search_free(struct search *search);
void stored_file_free(struct stored_file *file);
