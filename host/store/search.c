#include "host/store/search.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "host/base/message.h"
#include "host/store/cache.h"
#include "host/store/sysroot.h"

static bool is_new(struct interner *seen, const char *text)
{
	size_t known = seen->strings.count;
	intern(seen, text);
	return seen->strings.count > known;
}

void store_warn_once(struct store *store, const char *format, ...)
{
	char text[4 * KIB];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (is_new(&store->warnings, text))
		message_warning("%s", text);
}

void stored_file_free(struct stored_file *file)
{
	free(pointer_take(&file->path));
	free(pointer_take(&file->origin));
}

static void candidate_free(struct candidate *candidate)
{
	stored_file_free(&candidate->file);
	image_close(pointer_take(&candidate->image));
}

void search_free(struct search *search)
{
	candidate_free(&search->found);
	candidate_free(&search->debug);
	interner_free(&search->seen);
	free(search->near_miss);
}

bool search_is_over(const struct search *search)
{
	return search->found.image &&
	       (search->wanted.role != FILE_BINARY || search->debug_worth == WORTH_ALL);
}

/* A program can have thousands of .dwo files, so only the refusals among those are noted. */
static void note_place(struct search *search, const char *path, const char *refusal, bool is_used)
{
	if (refusal || search->wanted.role != FILE_SPLIT)
		vec_push(&search->files->searched,
		         (struct searched_place){ must_strdup(path), refusal ? must_strdup(refusal) : NULL,
		                                  is_used });
}

static void fill(struct candidate *candidate, const char *path, const char *origin, enum place_origin source)
{
	candidate_free(candidate);
	candidate->is_kept = source == FROM_CACHE;
	candidate->file.path = must_strdup(path);
	candidate->file.origin = candidate->is_kept ? cache_origin(path) : must_strdup(origin);
}

/* A debug file that came before the binary could not be compared with it. */
static void drop_debug_of_twin(struct search *search, const struct image *binary)
{
	if (!search->debug.image || describes_same_text(search->debug.image, binary))
		return;
	note_place(search, search->debug.file.origin, OTHER_CODE, false);
	if (!search->near_miss)
		search->near_miss = must_asprintf("%s is not used: " OTHER_CODE, search->debug.file.origin);
	candidate_free(&search->debug);
	search->debug_worth = 0;
}

/* Takes an image of the right build, if it adds something. */
static bool take(struct search *search, struct image **image, const char *path, const char *origin,
                 enum place_origin source)
{
	bool is_for_binary = search->wanted.role == FILE_BINARY;
	bool is_first = !search->found.image && (!is_for_binary || has_usable_code(*image));
	if (is_first && is_for_binary) {
		drop_debug_of_twin(search, *image);
		search->wanted.identity.fingerprint = image_identity(*image).fingerprint;
	}
	bool is_fuller = is_for_binary && debug_worth(*image) > search->debug_worth;
	if (is_fuller) {
		search->debug_worth = debug_worth(*image);
		fill(&search->debug, path, origin, source);
	}
	if (is_first) {
		fill(&search->found, path, origin, source);
		search->found.image = pointer_take(image);
		search->wanted.has_checksum = image_debug_link(search->found.image, &search->wanted.checksum);
	} else if (is_fuller) {
		search->debug.image = pointer_take(image);
	}
	return is_first || is_fuller;
}

/* Whether it is what a stale build tree would hold in place of the file that we lack. */
static bool is_near_miss(const struct search *search, const struct image *image)
{
	return !search->found.image ||
	       (debug_worth(image) > search->debug_worth &&
	        image_header(image)->e_machine == image_header(search->found.image)->e_machine);
}

static void refuse(struct search *search, const char *origin, const char *why, enum place_origin source)
{
	note_place(search, origin, why, false);
	if (source != FROM_GUESS)
		store_warn_once(search->store, "%s is not used: %s", origin, why);
}

static bool has_wanted_build_id(const struct search *search, const struct image *image)
{
	struct identity build = image_identity(image);
	build.fingerprint = 0;
	return build.kind == IDENTITY_BUILD_ID && identity_equal(&build, &search->wanted.identity);
}

/* Once the binary is at hand, all of its code can be compared, which is better than a fingerprint. */
static bool is_twin(const struct search *search, const struct image *image)
{
	if (search->found.image)
		return !describes_same_text(image, search->found.image);
	const struct identity identity = image_identity(image);
	return identities_are_twins(&identity, &search->wanted.identity);
}

/* It gets a warning only if nothing better turns up. */
static void pass_over(struct search *search, const char *origin, const char *why, enum place_origin source)
{
	note_place(search, origin, why, false);
	if (source != FROM_GUESS && !search->near_miss)
		search->near_miss = must_asprintf("%s is not used: %s", origin, why);
}

/* Returns whether the file is a near miss. */
static bool consider(struct search *search, const char *path, const char *origin, enum place_origin source)
{
	if (search_is_over(search))
		return false;
	struct error err;
	AUTO_IMAGE struct image *image = NULL;
	bool is_open = image_open(path, &image, &err);
	if (!is_open && err.kind == ERROR_NOT_FOUND) {
		if (is_new(&search->seen, path))
			note_place(search, origin, NULL, false);
		return false;
	}
	bool is_for_binary = is_open && search->wanted.role == FILE_BINARY;
	bool has_build_id = is_for_binary && has_wanted_build_id(search, image);
	if (has_build_id && is_twin(search, image)) {
		if (is_new(&search->seen, path))
			pass_over(search, origin, OTHER_CODE, source);
		return false;
	}
	/* With no build id, a debug file was checked when it entered the cache, against a binary's link. */
	bool was_checked =
		is_for_binary && source == FROM_CACHE && image_identity(image).kind == IDENTITY_NONE;
	bool matches =
		has_build_id || was_checked || (is_open && wanted_matches(&search->wanted, image, &err));
	const char *zeroed = matches ? zeroed_section(image) : NULL;
	if (zeroed && !is_for_binary) {
		matches = error_set(&err, "its section %s holds only zeros", zeroed);
		source = source == FROM_CACHE ? FROM_GUESS : source;
	}
	if (matches && take(search, &image, path, origin, source)) {
		is_new(&search->seen, path);
		note_place(search, origin, NULL, true);
		return false;
	}
	if (!is_new(&search->seen, path))
		return false;
	if (matches && zeroed) {
		AUTO_FREE char *why = must_asprintf("its section %s holds only zeros", zeroed);
		pass_over(search, origin, why, source);
		return false;
	}
	if (matches) {
		note_place(search, origin, "it adds nothing", false);
		return false;
	}
	size_t length = strlen(path);
	refuse(search, origin, err.text + (!is_open && !strncmp(err.text, path, length) ? length + 2 : 0),
	       source);
	return !is_open || is_near_miss(search, image);
}

void search_file(struct search *search, const char *path, enum place_origin source)
{
	AUTO_FREE char *real = source == FROM_CACHE ? NULL : realpath(path, NULL);
	consider(search, real ?: path, real ?: path, source);
}

void search_cache(struct search *search, enum file_role role)
{
	struct wanted_file wanted = search->wanted;
	wanted.role = role;
	AUTO_FREE char *path = search->store->cache ? cache_path(search->store->cache, &wanted) : NULL;
	if (path)
		search_file(search, path, FROM_CACHE);
}

void search_root(struct search *search, const char *root, path_list *paths)
{
	vec_for_each(path, paths) {
		AUTO_FREE char *resolved = root ? sysroot_resolve(root, *path) : must_strdup(*path);
		if (resolved) {
			search_file(search, resolved, root ? FROM_USER : FROM_GUESS);
			continue;
		}
		AUTO_FREE char *absent = must_asprintf("%s%s", root, *path);
		if (!search_is_over(search) && is_new(&search->seen, absent))
			note_place(search, absent, NULL, false);
	}
	path_list_free(paths);
}

static void search_by_identity(struct search *search, struct debug_index *index)
{
	const struct identity *identity = &search->wanted.identity;
	const struct indexed_file *file =
		search->wanted.role == FILE_SPLIT ? NULL : debug_index_by_identity(index, identity);
	for (; file; file = file->same_identity)
		search_file(search, file->path, FROM_USER);
}

static void search_by_name(struct search *search, struct debug_index *index, const char *name)
{
	for (const struct indexed_file *file = debug_index_by_name(index, name); file;
	     file = file->same_name) {
		AUTO_FREE char *real = realpath(file->path, NULL);
		if (!real || !consider(search, real, real, FROM_GUESS) || search->near_miss)
			continue;
		const struct stored_files *files = search->files;
		search->near_miss = must_asprintf("%s is not used: %s", real,
		                                  files->searched.items[files->searched.count - 1].refusal);
	}
}

void search_folders(struct search *search, const char *name)
{
	vec_for_each(index, &search->store->indexes) {
		if (search_is_over(search))
			return;
		/* What the saved index knows may spare the walk. */
		search_by_identity(search, *index);
		if (!search_is_over(search) && debug_index_refresh(*index))
			search_by_identity(search, *index);
		if (name)
			search_by_name(search, *index, name);
		AUTO_FREE char *all = must_asprintf("%s/**", debug_index_folder(*index));
		if (!search_is_over(search) && is_new(&search->seen, all))
			note_place(search, all, NULL, false);
	}
}

void search_server(struct search *search, enum file_role role)
{
	struct wanted_file wanted = search->wanted;
	wanted.role = role;
	if (search_is_over(search) || !search->may_ask_server || !server_urls() ||
	    wanted.identity.kind != IDENTITY_BUILD_ID)
		return;
	struct stored_file file = { 0 };
	struct error err;
	if (server_fetch(&search->store->server, &wanted, &file, &err))
		consider(search, file.path, file.origin, FROM_USER);
	else if (is_new(&search->seen, server_urls()))
		refuse(search, server_urls(), err.text, err.kind == ERROR_NOT_FOUND ? FROM_GUESS : FROM_USER);
	stored_file_free(&file);
}

static void keep(struct search *search, struct candidate *candidate, enum file_role role)
{
	struct store *store = search->store;
	struct wanted_file wanted = search->wanted;
	wanted.role = role;
	struct error err;
	if (!candidate->image || candidate->is_kept)
		return;
	if (cache_keep(store->cache, &wanted, candidate->image, candidate->file.origin, &err)) {
		free(candidate->file.path);
		candidate->file.path = cache_path(store->cache, &wanted);
	} else if (err.errno_value == EFBIG) {
		store_warn_once(store, "%s is not cached: it is larger than 'ulimit -f' allows",
		                candidate->file.origin);
	} else {
		store_warn_once(store, "files found now will not be remembered in %s: %s",
		                store->cache ?: "the cache",
		                err.errno_value ? strerror(err.errno_value) : err.text);
	}
}

static struct stored_file stored_file_copy(const struct stored_file *file)
{
	return file->path ? (struct stored_file){ must_strdup(file->path), must_strdup(file->origin) }
	                  : *file;
}

void search_remember(struct search *search, struct stored_file *found, struct stored_file *debug)
{
	if (search->near_miss && !search_is_over(search))
		store_warn_once(search->store, "%s", search->near_miss);
	keep(search, &search->found, search->wanted.role);
	keep(search, &search->debug, FILE_DEBUG);
	*found = stored_file_copy(&search->found.file);
	/* An unstripped file is kept once, as a binary. */
	if (search->debug_worth)
		*debug = stored_file_copy(search->debug.image ? &search->debug.file : found);
}
