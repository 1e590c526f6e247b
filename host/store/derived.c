#include "host/store/derived.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "host/store/cache.h"

#define CHECKSUM_SIZE 4
#define CHECKED_AT_ONCE (4 * MIB)

/* A command needs little of a large file, so the pages that were only checked are let go. */
static uLong checksum_of(const struct derived_file *file)
{
	uLong checksum = 0;
	for (size_t at = 0; at < file->size; at += CHECKED_AT_ONCE) {
		uint8_t *chunk = (uint8_t *)file->mapping + at;
		size_t size = MIN_OF(file->size - at, CHECKED_AT_ONCE), skipped = at ? 0 : CHECKSUM_SIZE;
		checksum = crc32_z(checksum, chunk + skipped, size - skipped);
		madvise(chunk, size, MADV_DONTNEED);
	}
	return checksum;
}

bool derived_open(const char *path, const char *title, struct derived_file *out)
{
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_size <= CHECKSUM_SIZE)
		return false;
	struct derived_file file = { .size = (size_t)status.st_size };
	file.mapping = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file.mapping == MAP_FAILED)
		return false;
	struct cursor bytes = cursor_over(file.mapping, file.size);
	uint64_t checksum = cursor_uint(&bytes, CHECKSUM_SIZE);
	if (strcmp(cursor_string(&bytes), title) != 0 || checksum != checksum_of(&file)) {
		derived_close(&file);
		return false;
	}
	file.contents = cursor_slice(&bytes, cursor_left(&bytes));
	*out = file;
	return true;
}

void derived_close(struct derived_file *file)
{
	if (file->mapping)
		munmap(pointer_take(&file->mapping), file->size);
}

void derived_save(const char *path, const char *title, const struct cursor *parts, size_t part_count)
{
	struct store_download *file = NULL;
	struct error ignored;
	if (!path || !cache_begin_file(path, &file, &ignored))
		return;
	uLong checksum = crc32_z(0, (const Bytef *)title, strlen(title) + 1);
	for (size_t i = 0; i < part_count; i++)
		if (parts[i].size) /* zlib starts anew if it is given NULL. */
			checksum = crc32_z(checksum, parts[i].data, parts[i].size);
	AUTO_BUFFER struct buffer head = { 0 };
	buffer_uint(&head, checksum, CHECKSUM_SIZE);
	buffer_string(&head, title);
	bool ok = !head.failed && store_download_write(file, head.data, head.size, &ignored);
	for (size_t i = 0; ok && i < part_count; i++)
		ok = store_download_write(file, parts[i].data, parts[i].size, &ignored);
	if (ok)
		cache_publish(file, &ignored);
	store_download_abort(file);
}
