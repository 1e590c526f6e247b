#include "target/serve/held_files.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/io.h"
#include "target/base/procfs.h"
#include "target/process/file_routes.h"

#define MAX_COPIED_SIZE (4 * MIB)
#define AVAILABLE_MEMORY_PER_COPIED_BYTE 16
#define SPARE_DESCRIPTORS 32
#define CHECK_INTERVAL NS_PER_S

static void tell_status(const struct identity *identity, const struct stat *status, bool is_deleted,
                        struct buffer *out)
{
	uint8_t storage[IDENTITY_MAX_SIZE + 16];
	struct buffer payload = buffer_fixed(storage, sizeof(storage));
	identity_write(&payload, identity);
	buffer_varint(&payload, (uint64_t)status->st_size);
	buffer_varint(&payload, is_deleted);
	frame_write(out, FRAME_FILE_STATUS, payload.data, payload.size);
}

static bool is_on_file_system_of(const char *path, const struct stat *file)
{
	struct stat status;
	return stat(path, &status) == 0 && status.st_dev == file->st_dev;
}

/* -1 if there is no room. */
static int copy_to_memory(struct held_files *held, int fd, const struct stat *status)
{
	size_t room = (size_t)MIN_OF(procfs_available_memory() / AVAILABLE_MEMORY_PER_COPIED_BYTE,
	                             MAX_COPIED_SIZE - held->copied_size);
	if (status->st_size > (off_t)room)
		return -1;
	size_t size = (size_t)status->st_size;
	AUTO_CLOSE int copy = (int)syscall(SYS_memfd_create, "held", 0);
	if (copy < 0 || sendfile(copy, fd, NULL, size) != (ssize_t)size)
		return -1;
	held->copied_size += size;
	return fd_take(&copy);
}

static bool has_spare_descriptors(int lowest_free)
{
	AUTO_CLOSE int spare = fcntl(lowest_free, F_DUPFD, lowest_free + SPARE_DESCRIPTORS);
	return spare >= 0;
}

void held_files_add(struct held_files *held, struct cursor *request, bool keeps, struct buffer *out)
{
	struct file_request file = file_request_read(request);
	if (request->failed)
		return;
	AUTO_CLOSE int fd = open_requested_file(&file);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return;
	tell_status(&file.identity, &status, false, out);
	if (!keeps || held->count == MAX_HELD_FILES || !has_spare_descriptors(fd))
		return;

	/*
	 * An open file makes umount fail. That is no loss for the root, nor where we run from; and a file
	 * that its path does not lead to has no other way to the host.
	 */
	struct held_file kept = { file.identity, -1, false };
	bool is_on_root = is_on_file_system_of("/", &status);
	if (!is_on_root)
		kept.fd = copy_to_memory(held, fd, &status);
	if (kept.fd < 0 && (is_on_root || is_on_file_system_of("/proc/self/exe", &status) ||
	                    !is_on_file_system_of(file.path, &status))) {
		kept.fd = fd_take(&fd);
		kept.is_watched = true;
	}
	if (kept.fd >= 0)
		held->files[held->count++] = kept;
}

void held_files_check(struct held_files *held, struct buffer *out)
{
	uint64_t now = monotonic_ns();
	if (now - held->last_check < CHECK_INTERVAL)
		return;
	held->last_check = now;
	for (struct held_file *file = held->files; file < held->files + held->count; file++) {
		struct stat status;
		if (file->is_watched && fstat(file->fd, &status) == 0 && !status.st_nlink) {
			file->is_watched = false;
			tell_status(&file->identity, &status, true, out);
		}
	}
}

int held_files_take(struct held_files *held, const struct identity *identity)
{
	for (struct held_file *file = held->files; file < held->files + held->count; file++) {
		if (!identity_equal(&file->identity, identity))
			continue;
		AUTO_CLOSE int fd = file->fd;
		*file = held->files[--held->count];
		/* It may have been written again in place. */
		struct identity now;
		if (identity_of_file(fd, &now) && identity_equal(&now, identity))
			return fd_take(&fd);
		break;
	}
	return -1;
}

void held_files_close(struct held_files *held)
{
	while (held->count)
		close(held->files[--held->count].fd);
}
