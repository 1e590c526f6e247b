#include "target/crash/install.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/io.h"

bool replace_file(int folder, const char *name, const struct buffer *contents, unsigned mode)
{
	AUTO_BUFFER struct buffer temporary = { 0 };
	buffer_printf(&temporary, "%s.%d", name, (int)getpid());
	const char *path = buffer_text(&temporary);
	int fd = contents->failed
	                 ? -1
	                 : openat(folder, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
	bool is_written = fd >= 0 && write_all(fd, contents->data, contents->size) && fsync(fd) == 0;
	fd_close(&fd);
	if (is_written && renameat(folder, path, folder, name) == 0)
		return true;
	int cause = errno;
	unlinkat(folder, path, 0);
	errno = cause;
	return false;
}

bool install_own_copy(const char *path, struct error *err)
{
	AUTO_BUFFER struct buffer program = { 0 };
	return (read_file("/proc/self/exe", 8 * MIB, &program) &&
	        replace_file(AT_FDCWD, path, &program, 0700)) ||
	       error_errno(err, "cannot install %s", path);
}

bool install_library(const char *path, struct cursor contents, struct error *err)
{
	AUTO_BUFFER struct buffer present = { 0 };
	if (read_file(path, contents.size, &present) && present.size == contents.size &&
	    !memcmp(present.data, contents.data, contents.size))
		return true;
	return replace_file(AT_FDCWD, path,
	                    &(struct buffer){ (uint8_t *)contents.data, .size = contents.size }, 0700) ||
	       error_errno(err, "cannot install %s", path);
}
