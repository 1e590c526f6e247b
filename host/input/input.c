#include "host/input/input.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "host/input/core_file.h"
#include "host/input/read_ahead.h"
#include "host/perf_data/perf_data.h"
#include "host/recording/pack_file.h"
#include "host/recording/xrec.h"

#define MAGIC_SIZE 8

static bool feed_file(int fd, struct xrec_reader *reader, struct error *err)
{
	for (;;) {
		uint8_t bytes[64 * KIB];
		ssize_t size = read(fd, bytes, sizeof(bytes));
		if (size == 0)
			return true;
		if (size < 0 && errno != EINTR)
			return error_errno(err, "cannot read it");
		if (size > 0 && !xrec_reader_feed(reader, bytes, (size_t)size, err))
			return false;
	}
}

struct xrec_file {
	int fd;
	struct cursor start; /* What has been read already. */
	struct recording_facts *facts;
};

static bool read_xrec(void *context, struct entry_sink sink, struct error *err)
{
	const struct xrec_file *file = context;
	struct xrec_reader *reader = xrec_reader_new(sink);
	bool ok = xrec_reader_feed(reader, file->start.data, file->start.size, err) &&
	          feed_file(file->fd, reader, err) && xrec_reader_finish(reader, file->facts, err);
	xrec_reader_free(reader);
	return ok;
}

static bool read_pack(int fd, struct cursor start, struct entry_sink sink, struct recording_facts *facts,
                      struct error *err)
{
	AUTO_BUFFER struct buffer file = { 0 };
	buffer_bytes(&file, start.data, start.size);
	for (ssize_t size = 1; size; file.size += (size_t)size) {
		size_t wanted = MAX_OF(16 * KIB, file.size / 2);
		uint8_t *room = buffer_reserve(&file, wanted);
		if (!room)
			return error_set(err, "out of memory");
		size = TEMP_FAILURE_RETRY(read(fd, room, wanted));
		if (size < 0)
			return error_errno(err, "cannot read it");
	}
	return pack_read(cursor_over(file.data, file.size), sink, facts, err);
}

static bool read_any_format(int fd, struct store *store, struct entry_sink sink,
                            struct recording_facts *facts, struct error *err)
{
	struct stat status;
	if (fstatat(fd, "data", &status, 0) == 0)
		return error_set(err, "it is a folder; " PERF_DIRECTORY_ADVICE);
	uint8_t magic[MAGIC_SIZE];
	struct cursor start = cursor_over(magic, 0);
	for (ssize_t size = 1; size && start.size < sizeof(magic); start.size += (size_t)size) {
		size = TEMP_FAILURE_RETRY(read(fd, magic + start.size, sizeof(magic) - start.size));
		if (size < 0)
			return error_errno(err, "cannot read it");
	}
	if (perf_data_has_magic(start.data, start.size))
		return perf_data_read_fd(fd, start, store, sink, facts, err);
	if (start.size == PACK_MAGIC_SIZE && !memcmp(start.data, PACK_MAGIC, PACK_MAGIC_SIZE))
		return read_pack(fd, start, sink, facts, err);
	if (start.size >= SELFMAG && !memcmp(start.data, ELFMAG, SELFMAG))
		return core_file_read(fd, sink, facts, err);
	struct xrec_file file = { fd, start, facts };
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		return read_ahead((struct entry_source){ read_xrec, &file }, sink, err);
	return read_xrec(&file, sink, err);
}

bool recording_read(const char *path, struct store *store, struct entry_sink sink,
                    struct recording_facts *facts, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return error_not_found(
			err, "there is no %s. Name a recording, or make one with 'xanalyze record'", path);
	if (fd < 0)
		return error_errno(err, "cannot open %s", path);
	return read_any_format(fd, store, sink, facts, err) ||
	       error_wrap(err, "%s", is_stdin ? "standard input" : path);
}
