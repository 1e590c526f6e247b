#include "host/store/debug_index.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/checksum.h"
#include "common/io.h"
#include "host/base/map.h"
#include "host/base/message.h"
#include "host/base/vec.h"
#include "host/binary/debug_links.h"
#include "host/store/derived.h"

#define INDEX_TITLE "xanalyze index 1"
#define PROGRESS_STEP 4096

typedef VEC(struct indexed_file) file_list;

struct debug_index {
	char *folder, *saved_path;
	bool is_loaded, is_fresh;
	file_list files; /* With those that are not ELF, so that they are not read again. */
	struct map by_identity, by_name;
};

static uint64_t hash_text(const char *text)
{
	return fnv_update(FNV_START, text, strlen(text));
}

static uint64_t hash_identity(const struct identity *identity)
{
	return fnv_update(FNV_START, identity->bytes, identity->size);
}

bool debug_index_open(const char *folder, const char *cache, struct debug_index **out, struct error *err)
{
	AUTO_FREE char *whole = realpath(folder, NULL);
	if (!whole || access(whole, R_OK))
		return error_errno(err, "cannot read the debug folder %s", folder);
	*out = must_calloc(1, sizeof(**out));
	(*out)->saved_path = cache ? must_asprintf("%s/index/%016" PRIx64, cache, hash_text(whole)) : NULL;
	(*out)->folder = pointer_take(&whole);
	return true;
}

static void forget_files(struct debug_index *index)
{
	vec_for_each(file, &index->files)
		free(file->path);
	vec_free(&index->files);
	map_free(&index->by_identity);
	map_free(&index->by_name);
}

void debug_index_close(struct debug_index *index)
{
	forget_files(index);
	free(index->folder);
	free(index->saved_path);
	free(index);
}

const char *debug_index_folder(const struct debug_index *index)
{
	return index->folder;
}

static void adopt_files(struct debug_index *index, file_list files)
{
	forget_files(index);
	index->files = files;
	vec_for_each(file, &index->files) {
		if (!file->is_elf)
			continue;
		uint64_t name = hash_text(basename(file->path)), identity = hash_identity(&file->identity);
		file->same_name = map_get(&index->by_name, name, 0);
		file->same_identity = map_get(&index->by_identity, identity, file->identity.kind);
		map_put(&index->by_name, name, 0, file);
		map_put(&index->by_identity, identity, file->identity.kind, file);
	}
}

/* A damaged one counts as empty. */
static void load(struct debug_index *index)
{
	AUTO_DERIVED struct derived_file saved = { 0 };
	bool was_loaded = index->is_loaded;
	index->is_loaded = true;
	if (was_loaded || !derived_open(index->saved_path, INDEX_TITLE, &saved))
		return;
	struct cursor cur = saved.contents;
	file_list files = { 0 };
	while (cursor_left(&cur)) {
		struct indexed_file file = { .path = must_asprintf("%s%s", index->folder,
			                                           cursor_string(&cur)) };
		file.stamp = cursor_uint(&cur, 8);
		file.is_elf = cursor_uint(&cur, 1);
		file.identity = identity_read(&cur);
		vec_push(&files, file);
	}
	adopt_files(index, files);
}

static void save(const struct debug_index *index)
{
	AUTO_BUFFER struct buffer out = { 0 };
	vec_for_each(file, &index->files) {
		buffer_string(&out, file->path + strlen(index->folder));
		buffer_uint(&out, file->stamp, 8);
		buffer_uint(&out, file->is_elf, 1);
		identity_write(&out, &file->identity);
	}
	const struct cursor contents = cursor_over(out.data, out.size);
	if (!out.failed)
		derived_save(index->saved_path, INDEX_TITLE, &contents, 1);
}

static bool is_among(const char *word, const char *words)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at + 1, word));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

/* Version control, and what Yocto and Buildroot keep for their own use or build for the workstation. */
static bool is_skipped_folder(const FTSENT *folder)
{
	if (is_among(folder->fts_name, " .git .hg .svn .ccache __pycache__ buildstats recipe-sysroot-native"
	                               " sstate-cache sstate-control sysroots-uninative "))
		return true;
	AUTO_FREE char *stamp = must_asprintf("%s/.stamp_host_installed", folder->fts_path);
	return !strncmp(folder->fts_name, "host-", 5) && access(stamp, F_OK) == 0;
}

static bool is_skipped_file(const char *name)
{
	const char *suffix = strrchr(name, '.');
	return suffix &&
	       is_among(suffix, " .c .h .cc .cpp .cxx .hh .hpp .S .s .rs .go .py .pyc .pl .pm .o .lo .a .la"
	                        " .d .Po .Plo .cmd .cmake .m4 .am .mk .patch .dts .dtsi .txt .rst .md .html"
	                        " .xml .json .yaml .po .mo .png .gz .xz .bz2 .zst .rpm .ipk .deb ");
}

static void identify(struct indexed_file *file)
{
	/* A .dwo file is found by its name. */
	const char *suffix = strrchr(file->path, '.');
	file->is_elf = suffix && !strcmp(suffix, ".dwo");
	AUTO_CLOSE int fd = file->is_elf ? -1 : open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SELFMAG];
	if (fd < 0 || !read_exactly_at(fd, magic, SELFMAG, 0) || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return;
	file->is_elf = true;
	AUTO_IMAGE struct image *image = NULL;
	struct error err;
	if (image_open(file->path, &image, &err))
		file->identity = image_identity(image);
	else /* So that a warning can name a file that is cut short. */
		identity_of_file(fd, &file->identity);
}

struct folder_walk {
	file_list files;
	struct map known; /* By stamp and path. */
	bool has_changed;
};

static void add_file(struct folder_walk *walk, const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return;
	struct indexed_file file = { .path = must_strdup(path), .stamp = file_stamp(&status) };
	const struct indexed_file *known = map_get(&walk->known, file.stamp, hash_text(path));
	if (known) {
		file.is_elf = known->is_elf;
		file.identity = known->identity;
	} else {
		identify(&file);
		walk->has_changed = true;
	}
	vec_push(&walk->files, file);
	if (walk->files.count % PROGRESS_STEP == 0)
		message_progress("Indexing the debug folder: %zu files", walk->files.count);
}

bool debug_index_refresh(struct debug_index *index)
{
	if (index->is_fresh)
		return false;
	index->is_fresh = true;
	load(index);
	struct folder_walk walk = { 0 };
	vec_for_each(file, &index->files)
		map_put(&walk.known, file->stamp, hash_text(file->path), file);
	FTS *tree =
		fts_open((char *[]){ index->folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D && entry->fts_level && is_skipped_folder(entry))
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
		         !is_skipped_file(entry->fts_name))
			add_file(&walk, entry->fts_path);
	}
	if (tree)
		fts_close(tree);
	message_clear_progress();
	map_free(&walk.known);
	walk.has_changed |= walk.files.count != index->files.count;
	adopt_files(index, walk.files);
	if (walk.has_changed)
		save(index);
	return true;
}

const struct indexed_file *debug_index_by_identity(struct debug_index *index, const struct identity *identity)
{
	load(index);
	return map_get(&index->by_identity, hash_identity(identity), identity->kind);
}

const struct indexed_file *debug_index_by_name(struct debug_index *index, const char *name)
{
	load(index);
	return map_get(&index->by_name, hash_text(name), 0);
}
