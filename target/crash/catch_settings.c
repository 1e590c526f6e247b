#include "target/crash/catch_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/io.h"
#include "target/base/small_libc.h"

#define SETTINGS_NAME "settings"

bool catch_settings_read(int folder, struct catch_settings *out)
{
	uint8_t bytes[2 * sizeof(*out)];
	AUTO_CLOSE int fd = openat(folder, SETTINGS_NAME, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	ssize_t size = read(fd, bytes, sizeof(bytes));
	struct cursor cur = cursor_over(bytes, (size_t)MAX_OF(size, 0));
	out->stack_mode = cursor_varint_max(&cur, STACK_FULL);
	out->stack_size = cursor_varint_max(&cur, MAX_STACK_SIZE);
	out->room = cursor_varint(&cur);
	out->has_stopped = cursor_varint(&cur);
	out->earlier_pipe_limit = cursor_varint(&cur);
	copy_text(out->earlier_pattern, sizeof(out->earlier_pattern), cursor_string(&cur));
	return !cur.failed;
}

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

bool catch_settings_write(int folder, const struct catch_settings *settings)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	const uint64_t numbers[] = { settings->stack_mode, settings->stack_size, settings->room,
		                     settings->has_stopped, settings->earlier_pipe_limit };
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		buffer_varint(&bytes, numbers[i]);
	buffer_string(&bytes, settings->earlier_pattern);
	return replace_file(folder, SETTINGS_NAME, &bytes, 0600);
}
