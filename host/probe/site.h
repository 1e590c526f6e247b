/* Where in a file a spec's place is, checked so that a probe there cannot harm the program. */
#pragma once

#include "arch/arch.h"
#include "host/binary/debug_info.h"
#include "host/binary/symbols.h"
#include "host/probe/spec.h"
#include "host/store/store.h"

struct probed_file;
struct function_copy;

/* Gives the address of the code that an ifunc has chosen, and tells the user of it unless `is_quiet`. */
struct ifunc_finder {
	bool (*find)(void *context, struct probed_file *file, const struct function_copy *ifunc,
	             bool is_quiet, uint64_t *address, struct error *why_not);
	void *context;
};

/* A file to probe, with all that we have of it. */
struct probed_file {
	char *path; /* As the user named it. */
	struct identity identity;
	const struct arch *arch, *kernel; /* The file's, and that of the kernel that will run it. */
	uint32_t kernel_version;          /* As KERNEL_VERSION makes it; 0 stands for the newest. */
	bool expects_aliases;             /* So shared code is worth no warning. */
	struct image *binary;
	struct image *debug;           /* Or NULL. */
	struct debug_info *debug_info; /* Or NULL. */
	struct stored_files found;
	char *name_index_path; /* In the cache; or NULL. */
	struct symbol_table symbols, plt;
	struct cfi *cfi;
	struct catalog *catalog;          /* Its functions by name; read when first needed. */
	struct code_judge *code_judge;    /* The verdicts on the function that was last checked. */
	struct ifunc_finder ifunc_finder; /* Zeroed with no board. */
	bool takes_breakpoints; /* In place of uprobes. If the kernel has none for it, `kernel` is then
	                           `arch`. */
};

/* From what the store has for a board's file. `kernel` may be NULL, for the file's own architecture. */
bool probed_file_open(struct store *store, const char *path, const struct identity *identity,
                      const struct arch *kernel, struct probed_file **out, struct error *err);
/* The same, for hardware breakpoints. */
bool probed_file_open_for_breakpoints(struct store *store, const char *path, const struct identity *identity,
                                      const struct arch *kernel, struct probed_file **out, struct error *err);
void probed_file_close(struct probed_file *file); /* Accepts NULL. */
void probed_file_close_at(struct probed_file **file);
#define AUTO_PROBED_FILE __attribute__((cleanup(probed_file_close_at)))
/* From a file on this machine. The store is asked only for a better debug file. */
bool probed_file_open_local(struct store *store, const char *path, struct probed_file **out,
                            struct error *err);

struct probe_site {
	uint64_t address; /* As symbols and DWARF count. */
	uint64_t file_offset;
	uint64_t semaphore_offset; /* In the file; 0 for none. */
	char *function;            /* For people: the function that was asked for, or that holds the site. */
	bool is_return;            /* Then `address` is the function's entry. */
	bool is_entry;             /* The first instruction of a function that is called, not inlined. */
	bool is_inlined;           /* The start of an inlined copy. */
	/* The function or inlined call whose variables are meant; its `addr` is NULL without DWARF. */
	Dwarf_Die scope;
	char *sdt_arguments; /* As in the marker's note; or NULL. */
};

typedef VEC(struct probe_site) site_list;

/* Appends at least one site, and no address twice. `force` overrides the refusals that are only precautions.
 * A return is checked as for the kernel's return probe. */
bool sites_find(struct probed_file *file, const struct probe_spec *spec, bool force, site_list *sites,
                struct error *err);

/* Says whether the returns of the function at a site can be probed, in whatever way. */
struct return_check {
	bool (*allows)(void *context, const struct probe_site *site, struct error *refusal);
	void *context;
};

/* The same, with the caller's check of returns. */
bool sites_find_checking(struct probed_file *file, const struct probe_spec *spec, bool force,
                         struct return_check check, site_list *sites, struct error *err);
/* Moves a function's entry to where each call passes once. See go_skip_stack_check. */
void site_skip_go_stack_check(struct probed_file *file, struct probe_site *site);
void site_list_free(site_list *sites);
#define AUTO_SITE_LIST __attribute__((cleanup(site_list_free)))
