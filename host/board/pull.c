#include "host/board/pull.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/checksum.h"
#include "common/io.h"
#include "host/base/human.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/board/chunks.h"
#include "host/board/fetcher.h"
#include "host/recording/joiner.h"

#define DEFAULT_NAME "detached.xrec"
#define MAX_PART_SIZE (UINT64_C(1) << 40)

struct part {
	uint32_t number;
	uint64_t size;
	int fd; /* The copy. */
};

struct pull {
	struct board *board;
	const struct pull_options *options;
	struct fetcher *fetcher;
	struct chunks chunks;
	struct buffer request, reply;
	bool has_reply, is_running;

	char *folder_path;
	int folder;
	VEC(struct part) parts;
	uint64_t size, done, resumed;
};

char *detached_path(const struct board *board, const char *given)
{
	return given ? must_strdup(given) : board_path_beside_agent(board, DEFAULT_NAME);
}

static bool handle_frame(void *context, struct link_frame *frame, struct error *err)
{
	struct pull *pull = context;
	if (frame->type == FRAME_ERROR)
		return error_set(err, "%s", cursor_string(&frame->payload));
	if (frame->type == FRAME_REPLY) {
		buffer_clear(&pull->reply);
		buffer_bytes(&pull->reply, frame->payload.data, frame->payload.size);
		pull->has_reply = true;
	} else {
		fetcher_handle(pull->fetcher, frame);
	}
	return true;
}

static bool exchange(struct pull *pull, int timeout_ms, struct error *err)
{
	return board_exchange(pull->board, timeout_ms, handle_frame, pull, err) &&
	       (!interrupt_count() || error_set(err, "interrupted"));
}

/* Sends `request`, and empties it. */
static bool ask(struct pull *pull, enum frame_type type, struct cursor *reply, struct error *err)
{
	frame_write(board_outbox(pull->board), type, pull->request.data, pull->request.size);
	buffer_clear(&pull->request);
	for (pull->has_reply = false; !pull->has_reply;)
		if (!exchange(pull, 100, err))
			return false;
	*reply = cursor_over(pull->reply.data, pull->reply.size);
	return true;
}

static bool garbled(struct error *err)
{
	return error_set(err, "the board sent something other than what was asked for");
}

static bool list_parts(struct pull *pull, struct error *err)
{
	struct cursor reply;
	buffer_string(&pull->request, pull->options->remote_path);
	buffer_varint(&pull->request, pull->options->stops);
	if (!ask(pull, FRAME_LIST_SPOOL, &reply, err))
		return false;
	pull->is_running = cursor_varint(&reply);
	for (const char *log = cursor_string(&reply); *log; log += *log == '\n') {
		int length = (int)strcspn(log, "\n");
		message_note("xanalyze: on the board: %.*s", length, log);
		log += length;
	}
	while (cursor_left(&reply) && pull->parts.count < MAX_SPOOL_PARTS) {
		struct part part = { .number = cursor_varint32(&reply), .fd = -1 };
		part.size = cursor_varint_max(&reply, MAX_PART_SIZE);
		reply.failed |=
			pull->parts.count && part.number <= pull->parts.items[pull->parts.count - 1].number;
		pull->size += part.size;
		vec_push(&pull->parts, part);
	}
	return !reply.failed || garbled(err);
}

static bool open_folder(struct pull *pull, struct error *err)
{
	struct stat status;
	mkdir(pull->folder_path, 0700);
	pull->folder = open(pull->folder_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (pull->folder < 0 || fstat(pull->folder, &status) != 0)
		return error_errno(err, "cannot make the folder %s", pull->folder_path);
	if (status.st_uid == geteuid() &&
	    (flock(pull->folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK))
		return true;
	fd_close(&pull->folder);
	return error_set(err, "%s is in use by another pull or another user. Choose another name with -o",
	                 pull->folder_path);
}

static void remove_folder(const struct pull *pull)
{
	DIR *listing = opendir(pull->folder_path);
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (!strncmp(entry->d_name, "part-", strlen("part-")))
			unlinkat(pull->folder, entry->d_name, 0);
	if (listing)
		closedir(listing);
	rmdir(pull->folder_path);
}

static bool cannot_keep(const struct pull *pull, struct error *err)
{
	return error_errno(err, "cannot keep the copy in %s", pull->folder_path);
}

/* Whether the first `size` bytes of the copy, as they read back, are the board's. */
static bool compare_with_board(struct pull *pull, const struct part *part, uint64_t size, bool *is_equal,
                               struct error *err)
{
	uint32_t checksum = 0;
	for (uint64_t offset = 0, step; offset < size; offset += step) {
		step = MIN_OF(sizeof(pull->chunks.unpacked), size - offset);
		if (!read_exactly_at(part->fd, pull->chunks.unpacked, (size_t)step, offset))
			return cannot_keep(pull, err);
		checksum = crc32_update(checksum, pull->chunks.unpacked, (size_t)step);
		if (interrupt_count())
			return error_set(err, "interrupted");
	}
	struct cursor reply;
	buffer_varint(&pull->request, (uint64_t)(part - pull->parts.items));
	buffer_varint(&pull->request, size);
	if (!ask(pull, FRAME_SUM_PART, &reply, err))
		return false;
	*is_equal = cursor_varint(&reply) == checksum && !reply.failed;
	return true;
}

static bool copy_rest(struct pull *pull, const struct part *part, uint64_t offset, struct error *err)
{
	if (ftruncate(part->fd, (off_t)offset) != 0)
		return cannot_keep(pull, err);
	while (offset < part->size) {
		message_progress("Pulling %s, %s", human_size(pull->size).text,
		                 human_share(pull->done + offset, pull->size).text);
		struct cursor reply;
		buffer_varint(&pull->request, (uint64_t)(part - pull->parts.items));
		chunks_ask(&pull->chunks, offset, part->size - offset, &pull->request);
		if (!ask(pull, FRAME_READ_PART, &reply, err))
			return false;
		struct cursor chunk = chunks_take(&pull->chunks, &reply);
		if (chunk.failed)
			return garbled(err);
		if (!write_all(part->fd, chunk.data, chunk.size))
			return cannot_keep(pull, err);
		offset += chunk.size;
	}
	return true;
}

static bool copy_part(struct pull *pull, struct part *part, struct error *err)
{
	AUTO_FREE char *name = must_asprintf("part-%" PRIu32, part->number);
	struct stat status;
	part->fd = openat(pull->folder, name, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (part->fd < 0 || fstat(part->fd, &status) != 0)
		return cannot_keep(pull, err);
	uint64_t kept = MIN_OF((uint64_t)status.st_size, part->size);
	bool is_equal = false;
	if (kept && !compare_with_board(pull, part, kept, &is_equal, err))
		return false;
	kept = is_equal ? kept : 0;
	pull->resumed += kept;
	if (!copy_rest(pull, part, kept, err) || !compare_with_board(pull, part, part->size, &is_equal, err))
		return false;
	pull->done += part->size;
	return is_equal || error_set(err, "the copy differs from the recording on the board");
}

static bool want_binaries(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	fetcher_take_entry(((struct pull *)context)->fetcher, entry);
	return true;
}

static bool join_part(struct pull *pull, struct joiner *joiner, const struct part *part, struct error *err)
{
	if (!joiner_begin_part(joiner, part->number, err))
		return false;
	for (uint64_t offset = 0, step; offset < part->size; offset += step) {
		uint8_t bytes[16 * KIB];
		step = MIN_OF(sizeof(bytes), part->size - offset);
		if (!read_exactly_at(part->fd, bytes, (size_t)step, offset))
			return cannot_keep(pull, err);
		if (!joiner_add(joiner, bytes, (size_t)step, err) || !exchange(pull, 0, err))
			return false;
	}
	return true;
}

static bool join_parts(struct pull *pull, struct error *err)
{
	AUTO_RECORDING_FILE struct recording_file *file = NULL;
	if (!recording_file_create(pull->options->path, &file, err))
		return false;
	struct joiner *joiner =
		joiner_new(file, (struct entry_sink){ want_binaries, pull }, pull->is_running);
	bool ok = true;
	vec_for_each(part, &pull->parts)
		ok = ok && join_part(pull, joiner, part, err);
	ok = ok && (joiner_finish(joiner, err) || error_wrap(err, "%s", pull->options->remote_path)) &&
	     recording_file_finish(file, err);
	joiner_free(joiner);
	return ok;
}

static bool fetch_binaries(struct pull *pull, struct error *err)
{
	fetcher_set_pace(pull->fetcher, FETCH_AT_FULL_SPEED);
	while (fetcher_current(pull->fetcher)) {
		fetcher_show_progress(pull->fetcher);
		if (!exchange(pull, 100, err))
			return false;
	}
	return true;
}

static bool run(struct pull *pull, struct error *err)
{
	if (!list_parts(pull, err) || !open_folder(pull, err))
		return false;
	vec_for_each(part, &pull->parts)
		if (!copy_part(pull, part, err))
			return error_suffix(err, ". Nothing was deleted. Run the same command to continue");
	if (pull->resumed)
		message_note("xanalyze: %s had arrived before", human_size(pull->resumed).text);
	fetcher_set_pace(pull->fetcher, FETCH_LATER); /* Until their samples are counted. */
	if (!join_parts(pull, err))
		return false;
	if (!fetch_binaries(pull, err))
		return error_suffix(
			err,
			". The recording has arrived. Run the same command to fetch the rest of its binaries");
	remove_folder(pull);
	struct cursor reply;
	buffer_string(&pull->request, pull->options->remote_path);
	return !pull->options->stops || ask(pull, FRAME_REMOVE_SPOOL, &reply, err);
}

bool pull_recording(struct board *board, const struct pull_options *options, bool *is_running,
                    struct error *err)
{
	struct pull pull = { board, options, fetcher_new(board, options->store),
		             .folder_path = must_asprintf("%s.pulling", options->path), .folder = -1 };
	bool ok = run(&pull, err);
	*is_running = pull.is_running;
	message_clear_progress();
	vec_for_each(part, &pull.parts)
		fd_close(&part->fd);
	vec_free(&pull.parts);
	fd_close(&pull.folder);
	free(pull.folder_path);
	fetcher_free(pull.fetcher);
	buffer_free(&pull.request);
	buffer_free(&pull.reply);
	return ok;
}
