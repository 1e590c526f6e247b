#include "host/store/store.h"

#include <fcntl.h>
#include <string.h>

#include "host/store/cache.h"
#include "host/store/perf_archive.h"
#include "host/store/places.h"
#include "host/store/search.h"
#include "host/store/sysroot.h"
#include "host/store/unpacked.h"

#define BOARD_ORIGIN "board:"
#define AUTO_SEARCH __attribute__((cleanup(search_free)))

bool store_open(const struct store_options *options, struct store **out, struct error *err)
{
	AUTO_STORE struct store *store = must_calloc(1, sizeof(*store));
	store->cache = cache_root();
	if (options->sysroot) {
		AUTO_CLOSE int fd = open(options->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (fd < 0 || !(store->sysroot = realpath(options->sysroot, NULL)))
			return error_errno(err, "cannot use the sysroot %s", options->sysroot);
	}
	if (options->kallsyms && access(options->kallsyms, R_OK) != 0)
		return error_errno(err, "cannot read the kallsyms %s", options->kallsyms);
	store->kallsyms = options->kallsyms ? must_strdup(options->kallsyms) : NULL;
	for (size_t i = 0; i < options->debug_dir_count; i++) {
		struct debug_index *index;
		if (!debug_index_open(options->debug_dirs[i], store->cache, &index, err))
			return false;
		vec_push(&store->indexes, index);
	}
	*out = pointer_take(&store);
	return true;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	vec_for_each(index, &store->indexes)
		debug_index_close(*index);
	vec_free(&store->indexes);
	server_close(&store->server);
	interner_free(&store->warnings);
	free(store->cache);
	free(store->sysroot);
	free(store->kallsyms);
	free(store);
}

void store_close_at(struct store **store)
{
	store_close(*store);
}

const char *store_given_kallsyms(const struct store *store)
{
	return store->kallsyms;
}

void store_index_now(struct store *store)
{
	vec_for_each(index, &store->indexes)
		debug_index_refresh(*index);
}

static const char *debug_link(const struct search *search)
{
	uint32_t checksum;
	return search->found.image ? image_debug_link(search->found.image, &checksum) : NULL;
}

/* A file that lost its link, as to sstrip, may still have a debug file under the usual names. */
static void search_debug_names(struct search *search, const char *root, const char *path)
{
	path_list paths = { 0 };
	AUTO_FREE char *usual = must_asprintf("%s.debug", basename(path));
	if (debug_link(search))
		places_by_name(&paths, path, debug_link(search));
	places_by_name(&paths, path, usual);
	places_by_name(&paths, path, basename(path));
	search_root(search, root, &paths);
}

/* `root` is the sysroot, or NULL for this machine's own. */
static void search_file_system(struct search *search, const char *root, const char *path)
{
	path_list paths = { 0 };
	vec_push(&paths, must_strdup(path));
	places_by_build_id(&paths, &search->wanted.identity, ".debug");
	search_root(search, root, &paths);
	if (!search->found.image)
		places_by_build_id(&paths, &search->wanted.identity, "");
	search_root(search, root, &paths);
	search_debug_names(search, root, path);
	AUTO_FREE char *resolved = root ? sysroot_resolve(root, path) : NULL;
	if (resolved && !search_is_over(search))
		search_debug_names(search, root, resolved + strlen(root));
}

static void search_for_module(struct search *search, const char *path)
{
	search_cache(search, FILE_BINARY);
	search_cache(search, FILE_DEBUG);
	/* A debug link leads somewhere only once the binary is found, perhaps in a later source. */
	bool had_binary;
	do {
		had_binary = search->found.image;
		if (search->store->sysroot)
			search_file_system(search, search->store->sysroot, path);
		search_folders(search, basename(path));
		if (debug_link(search))
			search_folders(search, debug_link(search));
		search_file_system(search, NULL, path);
	} while (!had_binary && debug_link(search) && !search_is_over(search));
	search_perf_archives(search);
	search_server(search, FILE_DEBUG);
	if (!search->found.image)
		search_server(search, FILE_BINARY);
}

static void add_referred_places(path_list *paths, const struct wanted_file *wanted, const char *referrer,
                                const char *name)
{
	if (wanted->role == FILE_SUPPLEMENT)
		places_by_build_id(paths, &wanted->identity, ".debug");
	if (name[0] == '/' || referrer[0] == '/')
		places_by_reference(paths, referrer, name);
	if (referrer[0] == '/')
		places_by_reference(paths, referrer, basename(name));
}

/* The path that a file of that origin has on the board, or "". */
static const char *path_on_board(const struct store *store, const char *origin)
{
	const char *prefix = origin[0] == '/' ? store->sysroot : BOARD_ORIGIN;
	size_t length = prefix ? strlen(prefix) : 0;
	return prefix && !strncmp(origin, prefix, length) && origin[length] == '/' ? origin + length : "";
}

/* Finds a dwz or .dwo file, which the debug file calls `name`. */
static struct stored_file find_referred(const struct search *module, struct wanted_file wanted,
                                        const char *name)
{
	struct store *store = module->store;
	AUTO_SEARCH struct search search = { .store = store,
		                             .files = module->files,
		                             .wanted = wanted,
		                             .may_ask_server =
		                                     module->may_ask_server && wanted.role != FILE_SPLIT };
	const char *referrer = module->files->debug.origin;
	path_list paths = { 0 };
	search_cache(&search, wanted.role);
	if (store->sysroot)
		add_referred_places(&paths, &wanted, path_on_board(store, referrer), name);
	search_root(&search, store->sysroot, &paths);
	search_folders(&search, basename(name));
	add_referred_places(&paths, &wanted, referrer, name);
	search_root(&search, NULL, &paths);
	search_server(&search, wanted.role);
	struct stored_file found, unused;
	search_remember(&search, &found, &unused);
	return found;
}

static const struct image *debug_image(const struct search *search)
{
	return search->debug.image ?: search->found.image;
}

/* They are found now, not when DWARF is first read, because a later command may not have the flags. */
static void find_rest_of_dwarf(const struct search *search)
{
	struct stored_files *files = search->files;
	struct wanted_file wanted = { .role = FILE_SUPPLEMENT };
	const char *name = image_supplement_link(debug_image(search), &wanted.identity);
	if (name) {
		files->supplement_name = must_strdup(name);
		files->supplement = find_referred(search, wanted, name);
		return; /* dwz does not take split DWARF. */
	}
	files->split_files = split_files_of(debug_image(search));
	vec_for_each(file, &files->split_files) {
		wanted = (struct wanted_file){ FILE_SPLIT, search->wanted.identity, .unit_id = file->id };
		struct stored_file found = find_referred(search, wanted, file->name);
		file->path = found.path;
		free(found.origin);
	}
}

static void find_files(struct search *search, const char *path)
{
	search_for_module(search, path);
	search_remember(search, &search->files->binary, &search->files->debug);
	if (search->debug_worth >= WORTH_DWARF)
		find_rest_of_dwarf(search);
}

static struct identity identity_at(const char *path, struct error *err)
{
	AUTO_IMAGE struct image *image = NULL;
	*err = (struct error){ .kind = ERROR_NOT_FOUND };
	return path && image_open(path, &image, err) ? image_identity(image) : (struct identity){ 0 };
}

/*
 * A perf.data and older recordings have no fingerprints. Of several files with one build id, only the user
 * can then say which ran.
 */
static void warn_if_ambiguous(const struct search *search, const char *board_path)
{
	struct store *store = search->store;
	struct error err;
	const struct identity here = identity_at(board_path, &err), *used = &search->wanted.identity;
	if (!identities_are_twins(&here, used) && !(store->cache && cache_has_twins(store->cache, used)))
		return;
	search->files->is_unverified = true;
	store_warn_once(store,
	                "%s is unverified: different files have its build id.\n"
	                "Give the one that ran with --sysroot.",
	                board_path);
}

struct stored_files store_find(struct store *store, const char *board_path, const struct identity *identity)
{
	struct stored_files files = { 0 };
	struct error err;
	AUTO_SEARCH struct search search = {
		.store = store, .files = &files, .wanted.identity = *identity, .may_ask_server = true
	};
	AUTO_FREE char *in_sysroot = store->sysroot ? sysroot_resolve(store->sysroot, board_path) : NULL;
	if (identity->kind != IDENTITY_NONE) {
		const struct identity there = identity_at(in_sysroot, &err);
		if (!identity->fingerprint && identity_equal(&there, identity))
			search.wanted.identity = there;
		bool is_certain = search.wanted.identity.fingerprint || identity->kind != IDENTITY_BUILD_ID;
		find_files(&search, board_path);
		if (files.binary.path && !is_certain)
			warn_if_ambiguous(&search, board_path);
		if (!files.binary.path && !identity_equal(&there, identity))
			files.other_build = there;
		return files;
	}
	search.wanted.identity = identity_at(in_sysroot, &err);
	if (search.wanted.identity.kind != IDENTITY_NONE)
		find_files(&search, board_path);
	else if (err.kind != ERROR_NOT_FOUND)
		store_warn_once(store, "%s", err.text);
	files.is_unverified = files.binary.path;
	if (files.is_unverified)
		store_warn_once(store, "%s is unverified: the recording does not say which build ran",
		                in_sysroot);
	return files;
}

struct stored_files store_find_local(struct store *store, const char *path)
{
	struct stored_files files = { 0 };
	struct error err;
	AUTO_FREE char *whole = realpath(path, NULL);
	AUTO_SEARCH struct search search = { .store = store,
		                             .files = &files,
		                             .wanted.identity = identity_at(whole, &err),
		                             .may_ask_server = true };
	if (!whole)
		return files;
	search_file(&search, whole, FROM_USER);
	search.found.is_kept = true; /* The next command names it again. */
	const char *on_board = path_on_board(store, whole);
	find_files(&search, *on_board ? on_board : whole);
	return files;
}

void stored_files_free(struct stored_files *files)
{
	stored_file_free(&files->binary);
	stored_file_free(&files->debug);
	stored_file_free(&files->supplement);
	free(files->supplement_name);
	split_files_free(&files->split_files);
	vec_for_each(place, &files->searched) {
		free(place->path);
		free(place->refusal);
	}
	vec_free(&files->searched);
	*files = (struct stored_files){ 0 };
}

struct image *store_open_debug(struct store *store, const struct stored_files *files,
                               const struct image *binary)
{
	struct image *image = NULL;
	struct error err;
	if (!files->binary.path)
		return NULL;
	if (!files->debug.path) {
		if (!image_open_mini_debug(binary, &image, &err) && err.kind != ERROR_NOT_FOUND)
			store_warn_once(store, "%s: %s", files->binary.origin, err.text);
	} else if (strcmp(files->debug.path, files->binary.path) != 0 &&
	           !image_open(files->debug.path, &image, &err)) {
		store_warn_once(store, "%s", err.text);
	}
	return image;
}

static void warn_of_split_files(struct store *store, const struct stored_files *files)
{
	const char *first = NULL;
	size_t count = 0;
	vec_for_each(file, &files->split_files) {
		count += !file->path;
		first = first || file->path ? first : file->name;
	}
	AUTO_FREE char *others = count > 1 ? must_asprintf(" and %zu more .dwo files", count - 1) : NULL;
	if (first)
		store_warn_once(
			store,
			"%s lacks inline frames and variables without %s%s. Give its folder with --debug-dir",
			files->debug.origin, first, others ?: "");
}

char *store_derived_path(const struct store *store, const char *kind, const struct image *image)
{
	const struct identity identity = image_identity(image);
	char text[IDENTITY_TEXT_SIZE];
	if (!store || !store->cache || !image_stamp(image) || identity.kind == IDENTITY_NONE)
		return NULL;
	return must_asprintf("%s/%s/%s", store->cache, kind, identity_text(&identity, text));
}

static struct debug_info *open_dwarf(const struct store *store, const struct stored_files *files,
                                     const struct image *image)
{
	if (debug_worth(image) < WORTH_DWARF)
		return NULL;
	if (has_much_packed_dwarf(image)) {
		AUTO_FREE char *path = store_derived_path(store, "unpacked", image);
		unpack_dwarf_once(image, path);
	}
	return debug_info_open(image, files->supplement.path, &files->split_files);
}

struct debug_info *store_open_dwarf(struct store *store, const struct stored_files *files,
                                    const struct image *image)
{
	struct debug_info *info = open_dwarf(store, files, image);
	if (files->supplement_name && !files->supplement.path)
		store_warn_once(
			store,
			"the DWARF of %s is not used without its dwz file %s. Give its folder with --debug-dir",
			files->debug.origin, files->supplement_name);
	else if (files->debug.path && image_has_standard_supplement_link(image))
		store_warn_once(store,
		                "the DWARF of %s is not used: libdw misreads the output of dwz --dwarf-5",
		                files->debug.origin);
	else if (!info && files->debug.path && image_has_dwarf(image))
		store_warn_once(store, "the DWARF of %s is damaged, and is not used", files->debug.origin);
	warn_of_split_files(store, files);
	return info;
}

path_list store_lacks(struct store *store, const char *board_path, const struct identity *identity,
                      enum file_role first, struct wanted_file *wanted)
{
	path_list paths = { 0 };
	AUTO_STORED_FILES struct stored_files files = { 0 };
	AUTO_SEARCH struct search search = { .store = store, .files = &files, .wanted.identity = *identity };
	find_files(&search, board_path);
	*wanted = search.wanted;
	if (!files.binary.path) {
		if (first == FILE_BINARY)
			vec_push(&paths, must_strdup(board_path));
	} else if (first <= FILE_DEBUG && search.debug_worth < WORTH_DWARF && !search.debug.image) {
		wanted->role = FILE_DEBUG;
		places_by_build_id(&paths, identity, ".debug");
		if (debug_link(&search))
			places_by_name(&paths, board_path, debug_link(&search));
	} else if (first <= FILE_SUPPLEMENT && files.supplement_name && !files.supplement.path) {
		*wanted = (struct wanted_file){ .role = FILE_SUPPLEMENT };
		image_supplement_link(debug_image(&search), &wanted->identity);
		add_referred_places(&paths, wanted, path_on_board(store, files.debug.origin),
		                    files.supplement_name);
	}
	return paths;
}

bool store_download_begin(struct store *store, const struct wanted_file *wanted, const char *board_path,
                          struct store_download **out, struct error *err)
{
	AUTO_FREE char *origin = must_asprintf(BOARD_ORIGIN "%s", board_path);
	return cache_begin(store->cache, wanted, origin, out, err);
}

/* Only the binary can vouch for a debug file that has no identity. The pack's word for its link will not do.
 */
static struct wanted_file with_cached_link(const struct store *store, struct wanted_file wanted)
{
	const struct wanted_file binary = { .role = FILE_BINARY, .identity = wanted.identity };
	AUTO_FREE char *path =
		store->cache && wanted.role == FILE_DEBUG ? cache_path(store->cache, &binary) : NULL;
	AUTO_IMAGE struct image *image = NULL;
	struct error err;
	wanted.has_checksum =
		path && image_open(path, &image, &err) && image_debug_link(image, &wanted.checksum);
	return wanted;
}

bool store_import_begin(struct store *store, const struct wanted_file *wanted, const char *name,
                        struct store_download **out, struct error *err)
{
	AUTO_FREE char *origin = must_asprintf("pack:%s", name);
	const struct wanted_file checked = with_cached_link(store, *wanted);
	return cache_begin(store->cache, &checked, origin, out, err);
}

bool store_holds(const struct store *store, const struct wanted_file *wanted)
{
	AUTO_FREE char *path = store->cache ? cache_path(store->cache, wanted) : NULL;
	AUTO_IMAGE struct image *image = NULL;
	struct error err;
	return path && image_open(path, &image, &err) && !zeroed_section(image);
}
