#include "target/serve/file_server.h"

#include <errno.h>
#include <lz4.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"
#include "target/base/procfs.h"
#include "target/process/file_routes.h"

void file_server_find(struct cursor *request, struct buffer *out)
{
	struct file_request file = { .path = cursor_string(request) };
	const char *process = cursor_string(request);
	struct error err;
	AUTO_BUFFER struct buffer reply = { 0 };
	if (!locate_file(&file, *process ? procfs_find_process(process) : 0, &err)) {
		frame_write_text(out, FRAME_FILE_ERROR, err.text);
		return;
	}
	file_request_write(&reply, &file);
	frame_write(out, FRAME_FILE_FOUND, reply.data, reply.size);
}

void file_server_open(int *fd, struct held_files *held, struct cursor *request, struct buffer *out)
{
	struct file_request file = file_request_read(request);
	fd_close(fd);
	*fd = held_files_take(held, &file.identity);
	if (*fd < 0 && !request->failed)
		*fd = open_requested_file(&file);
	struct stat status;
	if (*fd >= 0 && fstat(*fd, &status) == 0)
		frame_write_number(out, FRAME_FILE_OPENED, (uint64_t)status.st_size);
	else
		frame_write_text(out, FRAME_FILE_ERROR,
		                 access(file.path, R_OK) == 0 ? "it has been replaced by another build"
		                                              : strerror(errno));
}

bool read_chunk(int fd, struct cursor *request, struct buffer *reply)
{
	uint64_t offset = cursor_varint(request);
	size_t size = (size_t)cursor_varint_max(request, FILE_CHUNK_MAX_SIZE);
	AUTO_FREE uint8_t *bytes = malloc(size + 1);
	buffer_varint(reply, size);
	uint8_t *packed = buffer_reserve(reply, size);
	if (!bytes || !packed || !read_exactly_at(fd, bytes, size, offset))
		return false;
	int packed_size = LZ4_compress_default((const char *)bytes, (char *)packed, (int)size, (int)size - 1);
	if (packed_size > 0)
		reply->size += (size_t)packed_size;
	else
		buffer_bytes(reply, bytes, size);
	return true;
}

void file_server_read(int *fd, struct cursor *request, struct buffer *out)
{
	struct cursor asked = *request;
	AUTO_BUFFER struct buffer reply = { 0 };
	if (!read_chunk(*fd, request, &reply)) {
		frame_write_text(out, FRAME_FILE_ERROR, strerror(errno));
		return;
	}
	frame_write(out, FRAME_FILE_CHUNK, reply.data, reply.size);

	/* An open file keeps its filesystem busy, and a deleted one's space in use. */
	struct stat status;
	uint64_t end = cursor_varint(&asked);
	if (fstat(*fd, &status) == 0 && end + cursor_varint(&asked) >= (uint64_t)status.st_size)
		fd_close(fd);
}
