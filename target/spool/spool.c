#include "target/spool/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "common/child.h"
#include "common/io.h"
#include "target/base/notice.h"
#include "target/base/procfs.h"

#define CREATE_FLAGS (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)
#define DISK_BLOCK_SIZE ((uint64_t)getpagesize()) /* What a file may take beyond its size. */

static uint64_t free_space(struct spool *spool)
{
	struct statfs disk;
	if (spool->is_stream || fstatfs(spool->folder, &disk) != 0)
		return UINT64_MAX;
	spool->is_in_memory = disk.f_type == TMPFS_MAGIC || (uint32_t)disk.f_type == RAMFS_MAGIC;
	uint64_t room = disk.f_blocks ? (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize : UINT64_MAX;
	return spool->is_in_memory ? MIN_OF(room, procfs_available_memory()) : room;
}

static int open_parent(const char *path)
{
	char parent[PATH_MAX];
	const char *slash = strrchr(path, '/');
	snprintf(parent, sizeof(parent), "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
	return open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool spool_open(struct spool *spool, const char *path, uint64_t ring_size, struct error *err)
{
	*spool = (struct spool){ path, ring_size, .fd = -1, .folder = -1, .preamble = -1, .oldest = 1 };
	struct stat status;
	bool is_stdout = !strcmp(path, "-");
	spool->is_stream = is_stdout || (stat(path, &status) == 0 &&
	                                 (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
	if (spool->is_stream && ring_size)
		return error_set(err, "a ring needs a place on a disk, not %s", path);
	if (spool->is_stream) {
		spool->fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
		                      : open(path, O_WRONLY | O_CLOEXEC);
		return spool->fd >= 0 || error_errno(err, "cannot write %s", path);
	}
	spool->folder = open_parent(path);
	if (spool->folder < 0 || syscall(SYS_faccessat, spool->folder, ".", W_OK) != 0)
		return error_errno(err, "cannot write %s", path);
	uint64_t room = free_space(spool);
	if (room < DISK_RESERVE + MAX_OF(ring_size, MIN_RING_SIZE))
		return error_set(
			err,
			"%s has %" PRIu64
			" KiB of room, and the agent leaves %u MiB free; choose another place with -o%s",
			path, room / KIB, (unsigned)(DISK_RESERVE / MIB),
			ring_size ? ", or a smaller --ring" : "");
	return spool_can_replace(path, err);
}

static void fail(struct spool *spool, const char *why)
{
	notice("the recording ends early: %s", why);
	spool->has_ended = spool->has_failed = true;
}

static void fail_to_write(struct spool *spool)
{
	struct error err;
	error_format_errno(&err, "cannot write %s", spool->path);
	fail(spool, err.text);
}

static int create_part(const struct spool *spool, uint32_t number)
{
	char name[PART_NAME_SIZE];
	spool_part_name(name, number);
	return openat(spool->folder, name, CREATE_FLAGS, 0600);
}

static void create(struct spool *spool)
{
	struct error err;
	if (!spool_set_aside(spool->path, &err)) {
		fail(spool, err.text);
		return;
	}
	if (!spool->ring_size) {
		spool->fd = open(spool->path, CREATE_FLAGS, 0600);
	} else if (mkdir(spool->path, 0700) == 0) {
		close(spool->folder);
		spool->folder = open(spool->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		spool->fd = spool->preamble = create_part(spool, 0);
	}
	if (spool->fd < 0)
		fail_to_write(spool);
	else
		spool_lock(spool->fd);
}

static uint64_t *size_of_part(struct spool *spool, uint32_t number)
{
	return &spool->sizes[number % ARRAY_LEN(spool->sizes)];
}

static bool drop_oldest_part(struct spool *spool)
{
	char name[PART_NAME_SIZE];
	if (spool->oldest >= spool->newest)
		return false;
	spool_part_name(name, spool->oldest);
	unlinkat(spool->folder, name, 0);
	spool->ring_bytes -= *size_of_part(spool, spool->oldest++);
	return true;
}

static void keep_parts_before(struct spool *spool, uint32_t number)
{
	for (; spool->oldest < number; spool->oldest++)
		spool->ring_bytes -= *size_of_part(spool, spool->oldest);
}

static bool aftermath_is_over(const struct spool *spool)
{
	return spool->aftermath_end && monotonic_ns() >= spool->aftermath_end;
}

static bool part_is_done(struct spool *spool)
{
	return !spool->newest ||
	       *size_of_part(spool, spool->newest) >= spool->ring_size / RING_PARTS + DISK_BLOCK_SIZE ||
	       aftermath_is_over(spool);
}

static void begin_part(struct spool *spool)
{
	if (spool->fd != spool->preamble)
		close(spool->fd);
	if (spool->newest + 1 - spool->oldest == ARRAY_LEN(spool->sizes))
		drop_oldest_part(spool);
	spool->fd = create_part(spool, ++spool->newest);
	if (spool->aftermath_end) {
		keep_parts_before(spool, spool->newest);
		/* The hit itself may have been in a segment whose first block had yet to come, and so in the
		 * second. */
		if (++spool->aftermath_parts >= (aftermath_is_over(spool) ? 2 : MOST_AFTERMATH_PARTS))
			spool->aftermath_end = spool->aftermath_parts = 0;
	}
	spool->ring_bytes += *size_of_part(spool, spool->newest) = DISK_BLOCK_SIZE;
}

static void make_room_in_ring(struct spool *spool, enum block_kind kind, size_t size)
{
	if (kind == BLOCK_PREAMBLE) {
		spool->preamble_bytes += size;
		return;
	}
	if (kind == BLOCK_STARTS_SEGMENT && part_is_done(spool))
		begin_part(spool);
	*size_of_part(spool, spool->newest) += size;
	spool->ring_bytes += size;
	/* The folder itself, the preamble's last block and the log count too. */
	uint64_t overhead = spool->preamble_bytes + 2 * DISK_BLOCK_SIZE + MAX_LOG_SIZE;
	while (spool->ring_bytes + overhead > spool->ring_size && drop_oldest_part(spool))
		continue;
	spool->wants_segment = part_is_done(spool);
}

/* The few blocks that finish the recording still go in. */
static void keep_reserve(struct spool *spool, size_t size)
{
	while (!spool->has_ended && free_space(spool) < DISK_RESERVE + MIN_RING_SIZE / 2 + size) {
		if (drop_oldest_part(spool))
			continue;
		notice("the recording ends early, to leave %u MiB of %s free", (unsigned)(DISK_RESERVE / MIB),
		       spool->is_in_memory ? "memory" : "the disk");
		spool->has_ended = true;
	}
}

static void write_block(void *context, enum block_kind kind, const uint8_t *block, size_t size)
{
	struct spool *spool = context;
	if (spool->fd < 0 && !spool->has_failed)
		create(spool);
	if (spool->has_failed)
		return;
	if (spool->ring_size)
		make_room_in_ring(spool, kind, size);
	keep_reserve(spool, size);
	spool->is_dirty = true;
	if (!write_all(spool->fd, block, size))
		fail_to_write(spool);
}

/* Once it has ended, samples are dropped and counted. */
static size_t backlog(void *context)
{
	return ((struct spool *)context)->has_ended ? SIZE_MAX : 0;
}

static bool take_segment_request(void *context)
{
	struct spool *spool = context;
	bool wanted = spool->wants_segment;
	spool->wants_segment = false;
	return wanted;
}

void spool_snapshot(struct spool *spool, uint64_t time)
{
	if (!spool->ring_size || spool->aftermath_end || spool->snapshots > MAX_SNAPSHOTS)
		return;
	if (spool->snapshots++ == MAX_SNAPSHOTS) {
		notice("more snapshots were asked for than the %d that are kept", MAX_SNAPSHOTS);
		return;
	}
	notice("snapshot %u was taken at %" PRIu64 ".%06" PRIu64, spool->snapshots, time / NS_PER_S,
	       time % NS_PER_S / NS_PER_US);
	keep_parts_before(spool, spool->newest);
	spool->aftermath_end = monotonic_ns() + SNAPSHOT_AFTERMATH;
}

static void take_snapshot(void *context, uint64_t time)
{
	spool_snapshot(context, time);
}

struct output_sink spool_sink(struct spool *spool)
{
	return (struct output_sink){ { write_block, spool },
		                     .backlog = backlog,
		                     .take_segment_request = take_segment_request,
		                     .take_snapshot = take_snapshot };
}

static void sync_files(const struct spool *spool)
{
	struct spool_listing listing;
	if (spool->ring_size && spool_list(spool->path, &listing))
		for (size_t i = 0; i < listing.count; i++)
			fdatasync(listing.parts[i].fd);
	fdatasync(spool->fd);
	fsync(spool->folder);
	if (spool->ring_size) /* The ring's own name is in the folder above. */
		fsync(openat(spool->folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool spool_awaits_sync(const struct spool *spool)
{
	return spool->is_dirty && !spool->is_stream && !spool->is_in_memory;
}

/* Flash can take seconds to sync, and the rings hold a tenth of one. So a child waits for it. */
static void start_syncing(struct spool *spool)
{
	if (!spool_awaits_sync(spool))
		return;
	spool->is_dirty = false;
	spool->last_sync = monotonic_ns();
	spool->syncer = fork();
	if (spool->syncer == 0) {
		sync_files(spool);
		_exit(0);
	}
}

void spool_tend(struct spool *spool)
{
	spool->wants_segment |= aftermath_is_over(spool);
	int status;
	if (spool->syncer > 0 && !child_has_ended(spool->syncer, &status))
		return;
	spool->syncer = 0;
	if (monotonic_ns() - spool->last_sync >= SYNC_INTERVAL)
		start_syncing(spool);
}

void spool_close(struct spool *spool)
{
	if (spool->syncer > 0)
		child_wait(spool->syncer);
	spool->syncer = 0;
	start_syncing(spool);
	if (spool->syncer > 0)
		child_wait(spool->syncer);
	if (spool->fd != spool->preamble)
		fd_close(&spool->fd);
	fd_close(&spool->preamble);
	fd_close(&spool->folder);
}
