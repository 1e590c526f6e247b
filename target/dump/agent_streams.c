#include "target/dump/agent_streams.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "common/io.h"

bool read_input(void *out, size_t size)
{
	for (uint8_t *next = out; size;) {
		ssize_t count = read(STDIN_FILENO, next, size);
		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return false;
		next += count;
		size -= (size_t)count;
	}
	return true;
}

bool is_asked_to_end(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };
	return poll(&input, 1, 0) > 0;
}

void say_ready(void)
{
	write_all(STDOUT_FILENO, "", 1);
}

void say_refused(const char *why)
{
	write_all(STDOUT_FILENO, why, strlen(why));
}
