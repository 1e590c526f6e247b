#include "host/recording/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"
#include "host/base/alloc.h"

struct recording_file {
	int fd;
	char *path;
	char *draft_path; /* Until it is published. */
	bool is_stream;
};

bool recording_file_create(const char *path, struct recording_file **out, struct error *err)
{
	bool is_stdout = !strcmp(path, "-");
	if (!*path)
		return error_usage(err, "-o needs a file name");
	if (is_stdout && isatty(STDOUT_FILENO))
		return error_usage(err, "-o - would write a recording to the terminal. Redirect it");
	struct stat status;
	bool is_stream = is_stdout || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
	AUTO_FREE char *draft_path = is_stream ? NULL : must_asprintf("%s.part-XXXXXX", path);
	int fd;
	if (is_stdout)
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (is_stream)
		fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		fd = mkostemp(draft_path, O_CLOEXEC);
	if (fd < 0)
		return error_set(err, "cannot create %s: %s. Choose another place with -o", path,
		                 strerror(errno));
	*out = must_calloc(1, sizeof(**out));
	**out = (struct recording_file){ fd, must_strdup(path), pointer_take((void *)&draft_path),
		                         is_stream };
	return true;
}

void recording_file_close(struct recording_file *file)
{
	if (!file)
		return;
	close(file->fd);
	if (file->draft_path)
		unlink(file->draft_path);
	free(file->draft_path);
	free(file->path);
	free(file);
}

static bool write_failed(const struct recording_file *file, struct error *err)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
	return error_set(err, "cannot write %s: %s%s", file->path, strerror(errno),
	                 is_full ? ". Free some space, or choose another place with -o" : "");
}

bool recording_file_write(struct recording_file *file, const void *bytes, size_t size, struct error *err)
{
	return write_all(file->fd, bytes, size) || write_failed(file, err);
}

bool recording_file_publish(struct recording_file *file, struct error *err)
{
	if (!file->draft_path)
		return true;
	AUTO_FREE char *old_path = must_asprintf("%s.old", file->path);
	if (rename(file->path, old_path) != 0 && errno != ENOENT)
		return error_errno(err, "cannot keep the earlier %s as %s", file->path, old_path);
	if (rename(file->draft_path, file->path) != 0)
		return error_errno(err, "cannot create %s", file->path);
	free(pointer_take((void *)&file->draft_path));
	return true;
}

bool recording_file_finish(struct recording_file *file, struct error *err)
{
	if (!file->is_stream && fsync(file->fd) != 0 && errno != EINVAL)
		return write_failed(file, err);
	if (!recording_file_publish(file, err))
		return false;
	AUTO_FREE char *copy = must_strdup(file->path);
	AUTO_CLOSE int folder =
		file->is_stream ? -1 : open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 || fsync(folder) == 0 || errno == EINVAL || write_failed(file, err);
}

bool recording_file_is_readable(const struct recording_file *file)
{
	return !file->is_stream && !file->draft_path;
}
