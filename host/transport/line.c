#include "host/transport/line.h"

#include <poll.h>
#include <string.h>

#include "common/io.h"
#include "common/link.h"
#include "host/base/interrupt.h"

#define MAX_HEARD (64 * KIB)
#define TYPING_PATIENCE (2 * NS_PER_S)
#define LONGEST_POLL_MS 100

uint64_t line_deadline(const struct terminal_line *line, size_t size, uint64_t patience)
{
	uint64_t crossing = line->bytes_per_second ? size * NS_PER_S / line->bytes_per_second : 0;
	return monotonic_ns() + crossing + patience;
}

bool line_is_usable(const struct terminal_line *line)
{
	return !line->has_ended && (line->ignores_interrupts || !interrupt_count());
}

bool line_check(const struct terminal_line *line, struct error *err)
{
	if (line->has_ended)
		return error_set(err, "lost the connection to %s", line->board_name);
	return line_is_usable(line) || error_set(err, "interrupted");
}

/* Returns whether anything came. */
static bool wait_once(struct terminal_line *line, uint64_t time_left, bool wants_room)
{
	struct pollfd fds[] = {
		{ .fd = line->from_board, .events = POLLIN },
		{ .fd = wants_room ? line->to_board : -1, .events = POLLOUT },
	};
	int timeout_ms = (int)MIN_OF(time_left / NS_PER_MS + 1, LONGEST_POLL_MS);
	if (poll(fds, ARRAY_LEN(fds), timeout_ms) <= 0 || !fds[0].revents)
		return false;
	if (line->heard.size > MAX_HEARD)
		buffer_consume(&line->heard, line->heard.size - MAX_HEARD / 2);
	size_t before = line->heard.size;
	line->has_ended |= !link_receive(line->from_board, &line->heard);
	return line->heard.size > before;
}

void line_type(struct terminal_line *line, const char *text)
{
	AUTO_BUFFER struct buffer unsent = { 0 };
	buffer_bytes(&unsent, text, strlen(text));
	uint64_t deadline = line_deadline(line, unsent.size, TYPING_PATIENCE);
	while (unsent.size && line_is_usable(line) && monotonic_ns() < deadline) {
		line->has_ended |= !link_send(line->to_board, &unsent);
		if (unsent.size)
			wait_once(line, TYPING_PATIENCE, true);
	}
}

bool line_listen(struct terminal_line *line, uint64_t deadline)
{
	for (uint64_t now; line_is_usable(line) && (now = monotonic_ns()) < deadline;)
		if (wait_once(line, deadline - now, false))
			return true;
	return false;
}
