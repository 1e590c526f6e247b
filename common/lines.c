#include "common/lines.h"

#include <limits.h>
#include <string.h>

bool take_lines(int fd, bool (*visit)(void *context, char *line), void *context)
{
	AUTO_CLOSE int file = fd;
	char text[2 * PATH_MAX];
	size_t held = 0;
	while (file >= 0) {
		ssize_t count = read(file, text + held, sizeof(text) - held);
		if (count < 0 || (!count && !held))
			return !count;
		if (!count)
			text[held++] = '\n'; /* The last line lacks its own. */
		char *line = text, *end = text + held + count;
		for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
		     line = newline + 1) {
			*newline = '\0';
			if (!visit(context, line))
				return true;
		}
		held = (size_t)(end - line) % sizeof(text); /* Drops a line that fills the whole buffer. */
		memmove(text, line, held);
	}
	return false;
}

static uint64_t take_number(char **text, unsigned base)
{
	uint64_t value = 0;
	char *next = *text;
	for (;; next++) {
		unsigned digit = (unsigned)(*next >= 'a'   ? *next - 'a' + 10
		                            : *next <= '9' ? *next - '0'
		                                           : -1);
		if (digit >= base)
			break;
		value = value * base + digit;
	}
	*text = next + (*next != '\0');
	return value;
}

uint64_t take_hex(char **text)
{
	return take_number(text, 16);
}

uint64_t take_decimal(char **text)
{
	return take_number(text, 10);
}
