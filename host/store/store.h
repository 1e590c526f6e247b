/*
 * Finds a board's ELF files and their debug files, by identity. What it finds outside the cache it copies in,
 * so a later command needs no flags. A damaged or wrong file gets one warning, and the search goes on.
 */
#pragma once

#include "host/binary/debug_info.h"
#include "host/store/wanted.h"

#define MAX_STORED_FILE_SIZE (UINT64_C(4) << 30)

struct store;

struct store_options {
	const char *sysroot, *kallsyms; /* Or NULL. */
	const char *const *debug_dirs;
	size_t debug_dir_count;
};

bool store_open(const struct store_options *options, struct store **out, struct error *err);
void store_close(struct store *store); /* Accepts NULL. */
void store_close_at(struct store **store);
#define AUTO_STORE __attribute__((cleanup(store_close_at)))

/* Brings the debug folders' index up to date now. Otherwise the first search that needs it does. */
void store_index_now(struct store *store);

struct stored_file {
	char *path;   /* NULL if it was not found. */
	char *origin; /* Where it was first found: a path, "board:PATH" or a URL. */
};

struct searched_place {
	char *path;
	char *refusal; /* Why the file there was not used. NULL if there is none, or it was. */
	bool is_used;
};

/* The files of one build. */
struct stored_files {
	struct stored_file binary;     /* Has the code, and so .eh_frame. */
	struct stored_file debug;      /* Has a full symbol table or DWARF. It may be the binary. */
	struct stored_file supplement; /* The dwz file. */
	char *supplement_name;         /* As the debug file gives it; NULL if it needs none. */
	split_file_list split_files;
	VEC(struct searched_place) searched;
	struct identity other_build; /* What the sysroot holds at that path, when it is another build. */
	bool is_unverified;          /* There was no identity, or several files have it. */
};

#define AUTO_STORED_FILES __attribute__((cleanup(stored_files_free)))

/* `board_path` is untrusted. With IDENTITY_NONE, only the sysroot can supply the binary. */
struct stored_files store_find(struct store *store, const char *board_path, const struct identity *identity);
/* For a binary that the user named on this machine. */
struct stored_files store_find_local(struct store *store, const char *path);
void stored_files_free(struct stored_files *files);

/* Opens the debug file, or else the binary's MiniDebugInfo. NULL if the binary has all that there is. */
struct image *store_open_debug(struct store *store, const struct stored_files *files,
                               const struct image *binary);
/* The DWARF of `image`, which is the above or else the binary; or NULL. Warns of parts that are missing. */
struct debug_info *store_open_dwarf(struct store *store, const struct stored_files *files,
                                    const struct image *image);

/* Where the cache keeps something of that `kind` that is derived from the image, to free; or NULL. */
char *store_derived_path(const struct store *store, const char *kind, const struct image *image);

typedef VEC(char *) path_list;

void path_list_free(path_list *paths);

/* The kallsyms that the user named, or NULL. */
const char *store_given_kallsyms(const struct store *store);
/* Where perf's archives or the cache may have a kallsyms of that build of the kernel, best first. */
path_list store_find_kallsyms(struct store *store, const struct identity *kernel);

/*
 * Gives the first file of a build, of role `first` or later, that this machine lacks, and the paths at which
 * the board may have it. The list is empty if there is none. It asks no server, so it suits a recording.
 */
path_list store_lacks(struct store *store, const char *board_path, const struct identity *identity,
                      enum file_role first, struct wanted_file *wanted);

/* Whether the cache has that file. */
bool store_holds(const struct store *store, const struct wanted_file *wanted);

/* A file arriving from a board. It enters the cache whole and verified, or not at all. */
struct store_download;

bool store_download_begin(struct store *store, const struct wanted_file *wanted, const char *board_path,
                          struct store_download **out, struct error *err);
/* The same for a file that came in a pack. */
bool store_import_begin(struct store *store, const struct wanted_file *wanted, const char *name,
                        struct store_download **out, struct error *err);
bool store_download_write(struct store_download *download, const void *bytes, size_t size, struct error *err);
/* Frees the download, also when it fails. */
bool store_download_finish(struct store_download *download, struct error *err);
void store_download_abort(struct store_download *download); /* Accepts NULL. */
