#include "target/base/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int open_formatted(const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	/* Non-blocking, in case a path now leads to a FIFO. */
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool take_text(int fd, char *text, size_t size)
{
	AUTO_CLOSE int file = fd;
	ssize_t length = file < 0 ? -1 : read(file, text, size - 1);
	bool ok = length >= 0;
	if (length > 0 && text[length - 1] == '\n')
		length--;
	text[ok ? length : 0] = '\0';
	return ok;
}

long kernel_setting(const char *name, long fallback)
{
	char text[32];
	if (!take_text(open_formatted("/proc/sys/kernel/%s", name), text, sizeof(text)))
		return fallback;
	char *digits = text + (text[0] == '-');
	long value = (long)take_decimal(&digits);
	return text[0] == '-' ? -value : value;
}

uint32_t kernel_version(void)
{
	char release[72], *next = release;
	take_text(open_formatted("/proc/sys/kernel/osrelease"), release, sizeof(release));
	uint64_t major = take_decimal(&next), minor = take_decimal(&next), patch = take_decimal(&next);
	return (uint32_t)(major << 16 | minor << 8 | MIN_OF(patch, 255));
}

bool kernel_is_before(unsigned major, unsigned minor)
{
	uint32_t version = kernel_version();
	return version && version < (major << 16 | minor << 8);
}
