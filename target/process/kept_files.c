#include "target/process/kept_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "target/base/procfs.h"

#define MAX_KEPT_FILES 16
#define AVAILABLE_MEMORY_PER_KEPT_BYTE 16

static struct kept_file {
	struct identity identity;
	int fd;
} files[MAX_KEPT_FILES];
static size_t count;
static uint64_t total_size;

bool kept_files_have_room(uint64_t size)
{
	return count < MAX_KEPT_FILES &&
	       total_size + size <= procfs_available_memory() / AVAILABLE_MEMORY_PER_KEPT_BYTE;
}

void kept_files_add(int fd, const struct identity *identity)
{
	AUTO_CLOSE int earlier = kept_files_open(identity);
	struct stat status;
	if (earlier >= 0 || fstat(fd, &status) != 0 || !kept_files_have_room((uint64_t)status.st_size))
		return;
	total_size += (uint64_t)status.st_size;
	files[count++] = (struct kept_file){ *identity, fcntl(fd, F_DUPFD_CLOEXEC, 0) };
}

int kept_files_open(const struct identity *identity)
{
	for (const struct kept_file *file = files; file < files + count; file++)
		if (identity_equal(&file->identity, identity))
			return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return -1;
}
