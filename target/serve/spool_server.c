#include "target/serve/spool_server.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/checksum.h"
#include "common/io.h"
#include "target/base/notice.h"
#include "target/serve/file_server.h"

#define STOP_PATIENCE (120 * NS_PER_S) /* The kernel takes a while to remove each probe. */

static bool stop_writer(const char *path, struct error *err)
{
	int writer = spool_writer(path);
	if (writer > 0 && kill(writer, SIGTERM) != 0)
		return error_errno(err, "cannot stop the agent, pid %d", writer);
	for (uint64_t start = monotonic_ns(); spool_writer(path); notice_still_working()) {
		if (monotonic_ns() - start > STOP_PATIENCE)
			return error_set(err, "the agent, pid %d, does not stop; pull without --stop",
			                 writer);
		poll(NULL, 0, 50);
	}
	return true;
}

static bool explain_unreadable(const char *path, struct error *err)
{
	if (errno == ENOENT)
		return error_set(
			err,
			"there is no %s on the board; 'xanalyze record --detach' makes one, and 'pull' takes the name that -o gave it",
			path);
	if (errno == EACCES)
		return error_set(err, "%s is another user's; pull it as that user, or with --sudo", path);
	return error_errno(err, "cannot read %s", path);
}

static bool list(struct spool_listing *listing, struct cursor *request, struct buffer *reply,
                 struct error *err)
{
	const char *path = cursor_string(request);
	spool_listing_close(listing);
	if (cursor_varint(request) && !stop_writer(path, err))
		return false;
	buffer_varint(reply, spool_writer(path) != 0);
	if (!spool_list(path, listing))
		return explain_unreadable(path, err);
	char log_path[PATH_MAX];
	AUTO_BUFFER struct buffer log = { 0 };
	snprintf(log_path, sizeof(log_path), "%s" LOG_SUFFIX, path);
	buffer_string(reply, read_file(log_path, MAX_LOG_SIZE, &log) ? buffer_text(&log) : "");
	for (size_t i = 0; i < listing->count; i++) {
		struct stat status = { 0 };
		fstat(listing->parts[i].fd, &status);
		buffer_varint(reply, listing->parts[i].number);
		buffer_varint(reply, (uint64_t)status.st_size);
	}
	return true;
}

static bool sum_part(int fd, struct cursor *request, struct buffer *reply, struct error *err)
{
	uint32_t checksum = 0;
	for (uint64_t offset = 0, size = cursor_varint(request); offset < size; notice_still_working()) {
		static uint8_t bytes[16 * KIB];
		size_t step = (size_t)MIN_OF(sizeof(bytes), size - offset);
		if (!read_exactly_at(fd, bytes, step, offset))
			return error_errno(err, "cannot read the recording on the board");
		checksum = crc32_update(checksum, bytes, step);
		offset += step;
	}
	buffer_varint(reply, checksum);
	return true;
}

/* Only what was listed, and so copied, may go: a new recording may have taken the name since. */
static bool remove_listed(const struct spool_listing *listing, const char *path, struct error *err)
{
	struct spool_listing now;
	struct stat then_status, now_status;
	bool is_same = spool_list(path, &now) && now.count && now.count == listing->count &&
	               fstat(listing->parts[0].fd, &then_status) == 0 &&
	               fstat(now.parts[0].fd, &now_status) == 0 && then_status.st_ino == now_status.st_ino &&
	               !spool_writer(path);
	spool_listing_close(&now);
	if (!is_same)
		return error_set(err, "%s on the board has become another recording, and is left there",
		                 path);
	return spool_remove(path) || error_errno(err, "cannot delete %s on the board", path);
}

static int part_named(const struct spool_listing *listing, struct cursor *request)
{
	uint64_t index = cursor_varint(request);
	return index < listing->count ? listing->parts[index].fd : -1;
}

void spool_server_handle(struct spool_listing *listing, struct link_frame *frame, struct buffer *out)
{
	struct cursor *request = &frame->payload;
	AUTO_BUFFER struct buffer reply = { 0 };
	struct error err;
	bool ok;
	if (frame->type == FRAME_LIST_SPOOL) {
		ok = list(listing, request, &reply, &err);
	} else if (frame->type == FRAME_SUM_PART) {
		ok = sum_part(part_named(listing, request), request, &reply, &err);
	} else if (frame->type == FRAME_READ_PART) {
		ok = read_chunk(part_named(listing, request), request, &reply) ||
		     error_errno(&err, "cannot read the recording on the board");
	} else if (frame->type == FRAME_REMOVE_SPOOL) {
		ok = remove_listed(listing, cursor_string(request), &err);
	} else {
		return;
	}
	if (ok)
		frame_write(out, FRAME_REPLY, reply.data, reply.size);
	else
		frame_write_text(out, FRAME_ERROR, err.text);
}
