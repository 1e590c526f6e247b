#include "target/crash/catch_settings.h"

#include <fcntl.h>

#include "target/base/small_libc.h"
#include "target/crash/install.h"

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
