#include "host/board/backlog.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>

#include "common/io.h"
#include "host/base/alloc.h"

struct backlog backlog_new(const char *folder, uint64_t disk_limit)
{
	assert(disk_limit > 0);
	return (struct backlog){ .folder = folder, .disk_limit = disk_limit, .file = -1 };
}

void backlog_free(struct backlog *backlog)
{
	buffer_free(&backlog->memory);
	fd_close(&backlog->file);
}

static bool open_file(struct backlog *backlog)
{
	AUTO_FREE char *path = must_asprintf("%s/xanalyze-XXXXXX", backlog->folder);
	backlog->file = mkostemp(path, O_CLOEXEC);
	return backlog->file >= 0 && unlink(path) == 0;
}

static bool put_on_disk(struct backlog *backlog, const uint8_t *bytes, size_t size)
{
	if (backlog->stored - backlog->taken + size > backlog->disk_limit) {
		errno = EFBIG;
		return false;
	}
	if (backlog->file < 0 && !open_file(backlog))
		return false;
	for (size_t done = 0; done < size;) {
		uint64_t offset = (backlog->stored + done) % backlog->disk_limit;
		size_t step = (size_t)MIN_OF(size - done, backlog->disk_limit - offset);
		ssize_t written = pwrite(backlog->file, bytes + done, step, (off_t)offset);
		if (written < 0)
			return false;
		done += (size_t)written;
	}
	backlog->stored += size;
	return true;
}

bool backlog_put(struct backlog *backlog, const uint8_t *bytes, size_t size)
{
	assert(size <= BACKLOG_MEMORY_LIMIT);
	if (backlog_is_on_disk(backlog) || backlog->memory.size + size > BACKLOG_MEMORY_LIMIT)
		return put_on_disk(backlog, bytes, size);
	buffer_bytes(&backlog->memory, bytes, size);
	return !backlog->memory.failed;
}

static bool take_from_disk(struct backlog *backlog, struct buffer *out)
{
	uint64_t offset = backlog->taken % backlog->disk_limit;
	uint64_t in_one_piece = MIN_OF(backlog->stored - backlog->taken, backlog->disk_limit - offset);
	size_t size = (size_t)MIN_OF(in_one_piece, BACKLOG_MEMORY_LIMIT);
	uint8_t *room = buffer_reserve(out, size);
	if (!room || !read_exactly_at(backlog->file, room, size, offset))
		return false;
	out->size += size;
	backlog->taken += size;
	if (!backlog_is_on_disk(backlog)) {
		backlog->taken = backlog->stored = 0;
		fd_close(&backlog->file);
	}
	return true;
}

bool backlog_take(struct backlog *backlog, struct buffer *out)
{
	if (!backlog->memory.size && backlog_is_on_disk(backlog))
		return take_from_disk(backlog, out);
	buffer_bytes(out, backlog->memory.data, backlog->memory.size);
	buffer_clear(&backlog->memory);
	return !out->failed;
}
