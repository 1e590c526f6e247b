#include "target/probe/file_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "target/base/notice.h"
#include "target/base/text_file.h"
#include "target/process/file_routes.h"

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A process in a container has its own root. That route ends with the process, so it is the second choice. */
static void choose_path(struct file_guard *guard, const struct file_request *file)
{
	struct buffer path = { 0 };
	struct stat inside;
	buffer_printf(&path, "/proc/%" PRIu32 "/root%s", file->pid, file->path);
	stat(file->path, &guard->named);
	if (stat(buffer_text(&path), &inside) == 0 && !is_same_file(&inside, &guard->named)) {
		guard->named = inside;
	} else {
		buffer_clear(&path);
		buffer_printf(&path, "%s", file->path);
	}
	buffer_text(&path);
	guard->path = (char *)path.data;
}

bool file_guard_open(struct file_guard *guard, const struct file_request *file, struct error *err)
{
	*guard = (struct file_guard){ .fd = open_requested_file(file) };
	if (guard->fd < 0 || fstat(guard->fd, &guard->opened) != 0)
		return error_set(
			err,
			"%s on the board is not the build that its probes were resolved against; try again",
			file->path);
	choose_path(guard, file);
	if (!guard->path)
		return error_set(err, "out of memory");
	guard->has_lease = fcntl(guard->fd, F_SETLEASE, F_RDLCK) == 0;
	if (!guard->has_lease && errno == EAGAIN)
		return error_set(err, "a process has %s open for writing, so it cannot be probed safely",
		                 file->path);
	if (!guard->has_lease)
		notice("do not overwrite %s while it is probed: the board gives no lease on it (%s)",
		       file->path, strerror(errno));
	return true;
}

void file_guard_release(struct file_guard *guard)
{
	if (guard->has_lease) /* A child of ours may share the descriptor. */
		fcntl(guard->fd, F_SETLEASE, F_UNLCK);
	fd_close(&guard->fd);
}

void file_guard_close(struct file_guard *guard)
{
	file_guard_release(guard);
	free(guard->path);
}

bool file_guard_sees_writer(const struct file_guard *guard)
{
	if (guard->has_lease)
		return fcntl(guard->fd, F_GETLEASE) != F_RDLCK;
	struct stat now;
	return fstat(guard->fd, &now) == 0 &&
	       (now.st_size != guard->opened.st_size ||
	        memcmp(&now.st_mtim, &guard->opened.st_mtim, sizeof(now.st_mtim)) != 0);
}

bool file_guard_sees_successor(const struct file_guard *guard)
{
	struct stat now;
	if (stat(guard->path, &now) != 0 || !S_ISREG(now.st_mode) || !now.st_size)
		return false;
	if (guard->fd >= 0 && is_same_file(&now, &guard->named))
		return false;
	AUTO_CLOSE int fd = open_formatted("%s", guard->path);
	return fd >= 0 && (fcntl(fd, F_SETLEASE, F_RDLCK) == 0 || errno != EAGAIN);
}
