#include "host/store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"
#include "host/base/alloc.h"

#define COPIED_AT_ONCE (4 * MIB)

struct store_download {
	int fd;
	uint64_t size;
	char *temporary, *path, *origin;
	struct wanted_file wanted;
};

char *cache_root(void)
{
	/* The XDG specification says to ignore a relative path. */
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (base && base[0] == '/')
		return must_asprintf("%s/xanalyze", base);
	if (!home || !*home) {
		const struct passwd *user = getpwuid(getuid());
		home = user ? user->pw_dir : NULL;
	}
	return home ? must_asprintf("%s/.cache/xanalyze", home) : NULL;
}

static bool is_name_taken_by_twin(const char *root, const struct identity *identity)
{
	if (!identity->fingerprint)
		return false;
	char text[IDENTITY_TEXT_SIZE];
	AUTO_FREE char *path = must_asprintf("%s/binaries/%s", root, identity_text(identity, text));
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct identity first;
	return fd >= 0 && identity_of_file(fd, &first) && identities_are_twins(&first, identity);
}

bool cache_has_twins(const char *root, const struct identity *identity)
{
	char text[IDENTITY_TEXT_SIZE];
	AUTO_FREE char *shelf = must_asprintf("%s/binaries", root);
	AUTO_FREE char *prefix = must_asprintf("%s-", identity_text(identity, text));
	DIR *folder = opendir(shelf);
	if (!folder)
		return false;
	bool is_found = false;
	for (const struct dirent *entry; !is_found && (entry = readdir(folder));)
		is_found = !strncmp(entry->d_name, prefix, strlen(prefix));
	closedir(folder);
	return is_found;
}

char *cache_path(const char *root, const struct wanted_file *wanted)
{
	static const char *const shelves[] = { [FILE_BINARY] = "binaries",
		                               [FILE_DEBUG] = "debug",
		                               [FILE_SUPPLEMENT] = "dwz",
		                               [FILE_SPLIT] = "dwo" };
	char text[IDENTITY_TEXT_SIZE], twin[12] = "", unit[20] = "";
	if (is_name_taken_by_twin(root, &wanted->identity))
		snprintf(twin, sizeof(twin), "-%08" PRIx32, wanted->identity.fingerprint);
	/* A unit's id need not change when its code does, so each build has its own .dwo files. */
	if (wanted->role == FILE_SPLIT)
		snprintf(unit, sizeof(unit), "/%016" PRIx64, wanted->unit_id);
	return must_asprintf("%s/%s/%s%s%s%s", root, shelves[wanted->role],
	                     wanted->identity.kind == IDENTITY_CODE_HASH ? "code-" : "",
	                     identity_text(&wanted->identity, text), twin, unit);
}

char *cache_origin(const char *path)
{
	AUTO_FREE char *note = must_asprintf("%s.origin", path);
	AUTO_BUFFER struct buffer text = { 0 };
	return must_strdup(read_file(note, (size_t)2 * PATH_MAX, &text) ? buffer_text(&text) : path);
}

static bool make_parents(const char *path, struct error *err)
{
	AUTO_FREE char *folder = must_strdup(path);
	for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(folder, 0700) != 0 && errno != EEXIST)
			return error_errno(err, "cannot make the cache folder %s", folder);
		*slash = '/';
	}
	return true;
}

bool cache_begin_file(const char *path, struct store_download **out, struct error *err)
{
	AUTO_FREE char *temporary = must_asprintf("%s.partial-XXXXXX", path);
	if (!make_parents(path, err))
		return false;
	int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "cannot write %s", path);
	*out = must_calloc(1, sizeof(**out));
	**out = (struct store_download){ .fd = fd,
		                         .temporary = pointer_take(&temporary),
		                         .path = must_strdup(path) };
	return true;
}

bool cache_publish(struct store_download *download, struct error *err)
{
	if (rename(download->temporary, download->path) != 0)
		return error_errno(err, "cannot write %s", download->path);
	free(pointer_take(&download->temporary));
	return true;
}

bool cache_write(const char *path, const void *bytes, size_t size, struct error *err)
{
	struct store_download *file = NULL;
	bool ok = cache_begin_file(path, &file, err) && store_download_write(file, bytes, size, err) &&
	          cache_publish(file, err);
	store_download_abort(file);
	return ok;
}

static bool note_origin(const struct store_download *download, struct error *err)
{
	AUTO_FREE char *note = must_asprintf("%s.origin", download->path);
	return cache_write(note, download->origin, strlen(download->origin), err);
}

bool cache_begin(const char *root, const struct wanted_file *wanted, const char *origin,
                 struct store_download **out, struct error *err)
{
	if (!root)
		return error_set(err, "there is no home folder for the cache: set XDG_CACHE_HOME");
	if (wanted->identity.kind == IDENTITY_NONE)
		return error_set(err, "a file with no identity cannot be cached");
	AUTO_FREE char *path = cache_path(root, wanted);
	if (!cache_begin_file(path, out, err))
		return false;
	(*out)->wanted = *wanted;
	(*out)->origin = must_strdup(origin);
	return true;
}

/* In pieces, so that a large file is never all in our memory. */
static bool write_image(struct store_download *copy, const struct image *image, struct error *err)
{
	for (struct cursor rest = image_bytes(image); cursor_left(&rest);) {
		struct cursor piece = cursor_slice(&rest, MIN_OF(cursor_left(&rest), COPIED_AT_ONCE));
		if (!store_download_write(copy, piece.data, piece.size, err))
			return false;
		image_release_pages(image, piece.data, piece.size);
	}
	return true;
}

/* It is copied, not linked: a build may rewrite its output in place. */
bool cache_keep(const char *root, const struct wanted_file *wanted, const struct image *image,
                const char *origin, struct error *err)
{
	struct store_download *copy = NULL;
	bool ok = cache_begin(root, wanted, origin, &copy, err) && write_image(copy, image, err) &&
	          note_origin(copy, err) && cache_publish(copy, err);
	store_download_abort(copy);
	return ok;
}

bool store_download_write(struct store_download *download, const void *bytes, size_t size, struct error *err)
{
	download->size += size;
	if (download->size > MAX_STORED_FILE_SIZE)
		return error_set(err, "it is larger than 4 GiB");
	return write_all(download->fd, bytes, size) || error_errno(err, "cannot write %s", download->path);
}

static bool verify(const struct store_download *download, struct error *err)
{
	AUTO_IMAGE struct image *image = NULL;
	if (!image_open(download->temporary, &image, err))
		return error_set(err, "what arrived is not a whole ELF file");
	if (download->wanted.role == FILE_BINARY && !image_has_code(image))
		return error_set(err, "it has no code");
	if (download->wanted.role == FILE_DEBUG && !debug_worth(image))
		return error_set(err, "it has no symbols");
	return wanted_matches(&download->wanted, image, err);
}

bool store_download_finish(struct store_download *download, struct error *err)
{
	bool ok = verify(download, err) && note_origin(download, err) && cache_publish(download, err);
	store_download_abort(download);
	return ok;
}

void store_download_abort(struct store_download *download)
{
	if (!download)
		return;
	if (download->temporary)
		unlink(download->temporary);
	close(download->fd);
	free(download->temporary);
	free(download->path);
	free(download->origin);
	free(download);
}
