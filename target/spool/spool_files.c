#include "target/spool/spool_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "target/base/notice.h"
#include "target/base/procfs.h"

#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_CLOEXEC)

void spool_part_name(char name[PART_NAME_SIZE], uint32_t number)
{
	snprintf(name, PART_NAME_SIZE, "%010" PRIu32, number);
}

static int open_part(int folder, uint32_t number)
{
	char name[PART_NAME_SIZE];
	spool_part_name(name, number);
	return openat(folder, name, READ_FLAGS | O_NOFOLLOW);
}

struct lister {
	int folder;
	struct spool_listing *listing;
};

static bool list_part(void *context, uint32_t number)
{
	const struct lister *lister = context;
	struct spool_listing *listing = lister->listing;
	int fd = open_part(lister->folder, number);
	if (fd < 0)
		return true;
	size_t place = listing->count++;
	for (; place && listing->parts[place - 1].number > number; place--)
		listing->parts[place] = listing->parts[place - 1];
	listing->parts[place] = (struct spool_part){ number, fd };
	return listing->count < MAX_SPOOL_PARTS;
}

bool spool_list(const char *path, struct spool_listing *listing)
{
	listing->count = 0;
	int fd = open(path, READ_FLAGS);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0) {
		fd_close(&fd);
		return false;
	}
	if (S_ISDIR(status.st_mode))
		return each_numbered_entry(fd, list_part, &(struct lister){ fd, listing });
	listing->parts[listing->count++] = (struct spool_part){ 0, fd };
	return true;
}

void spool_listing_close(struct spool_listing *listing)
{
	while (listing->count)
		close(listing->parts[--listing->count].fd);
}

void spool_lock(int fd)
{
	fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

int spool_writer(const char *path)
{
	AUTO_CLOSE int whole = open(path, READ_FLAGS);
	AUTO_CLOSE int first = open_part(whole, 0);
	struct flock lock = { .l_type = F_RDLCK };
	return fcntl(first < 0 ? whole : first, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid
	                                                                                       : 0;
}

static bool remove_part(void *context, uint32_t number)
{
	char name[PART_NAME_SIZE];
	spool_part_name(name, number);
	unlinkat(*(int *)context, name, 0);
	return true;
}

static const char *with_suffix(char name[PATH_MAX], const char *path, const char *suffix)
{
	if (snprintf(name, PATH_MAX, "%s%s", path, suffix) >= PATH_MAX)
		name[0] = '\0'; /* Cut short, it could name another file. */
	return name;
}

/* One that somebody else made is not ours to delete. */
static void remove_log(const char *path)
{
	char name[PATH_MAX];
	struct stat status;
	if (lstat(with_suffix(name, path, LOG_SUFFIX), &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_size <= MAX_LOG_SIZE && (status.st_mode & 0777) == 0600)
		unlink(name);
}

bool spool_remove(const char *path)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (each_numbered_entry(folder, remove_part, &folder) ? rmdir(path) : unlink(path))
		return errno == ENOENT;
	remove_log(path);
	return true;
}

static bool is_ring(const char *path)
{
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int first = open_part(folder, 0);
	return first >= 0;
}

bool spool_can_replace(const char *path, struct error *err)
{
	struct stat status;
	int writer = spool_writer(path);
	if (writer)
		return error_set(
			err,
			"an agent, pid %d, is still recording to %s; end it with 'xanalyze pull --stop', or name another file with -o",
			writer, path);
	return lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || is_ring(path) ||
	       error_set(err, "%s is a folder; -o takes the name of a file", path);
}

bool spool_set_aside(const char *path, struct error *err)
{
	char old[PATH_MAX], log[PATH_MAX], old_log[PATH_MAX];
	struct stat status;
	if (lstat(path, &status) != 0) {
		remove_log(path);
		return true;
	}
	if (!spool_can_replace(path, err))
		return false;
	if (!spool_remove(with_suffix(old, path, ".old")) || rename(path, old) != 0)
		return error_errno(err, "cannot keep the earlier %s as %s", path, old);
	rename(with_suffix(log, path, LOG_SUFFIX), with_suffix(old_log, old, LOG_SUFFIX));
	notice("the earlier recording is now %s", old);
	return true;
}
