#include "host/transport/relay_link.h"

#include <errno.h>
#include <fcntl.h>
#include <lz4hc.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "common/channel.h"
#include "common/io.h"
#include "common/link.h"
#include "common/relay.h"
#include "host/base/alloc.h"
#include "host/base/thread.h"
#include "host/transport/console_text.h"

#define START_ATTEMPTS 10
#define START_PATIENCE (2 * NS_PER_S)
/* Less than AGENT_SILENCE_LIMIT, since only this side can tell what the console said last. */
#define RELAY_SILENCE_LIMIT (20 * NS_PER_S)
#define MAX_OTHER_TEXT (4 * KIB)
#define LINK_FAILURE_STATUS 255

/* The far ends of a remote's descriptors. */
struct relayed_command {
	char *text; /* NULL once it is sent. */
	int input, outputs[2], status;
};

#define NO_RELAYED_COMMAND ((struct relayed_command){ .input = -1, .outputs = { -1, -1 }, .status = -1 })

struct relay_link {
	pthread_t thread;
	int wakes_thread;
	atomic_bool is_closing;
	atomic_size_t input_sent;

	pthread_mutex_t lock; /* Guards these two. */
	struct relayed_command next;
	char *failure;

	/* Only for the thread. */
	struct terminal_line *line;
	struct relayed_command current;
	bool awaits_exit;
	struct buffer unsent, other_text; /* The second is what has come since the last packet. */
	uint64_t last_heard, last_sent;
	struct packet_decoder decoder;
	struct channel channel;
	enum relay_kind message_kind;
	size_t input_size, packed_size, packed_done;
	char packed[RELAY_MAX_PACKED];
};

static void close_command(struct relayed_command *command)
{
	free(pointer_take((void *)&command->text));
	fd_close(&command->input);
	fd_close(&command->outputs[0]);
	fd_close(&command->outputs[1]);
	fd_close(&command->status);
}

static void end_command(struct relayed_command *command, uint8_t status)
{
	send(command->status, &status, 1, MSG_NOSIGNAL);
	close_command(command);
}

static void take_what_was_heard(struct relay_link *link)
{
	struct buffer *heard = &link->line->heard;
	size_t text_start = 0;
	for (size_t i = 0; i < heard->size; i++) {
		struct packet packet;
		if (!packet_decode(&link->decoder, PACKETS_AS_BYTES, heard->data[i], &packet))
			continue;
		link->last_heard = monotonic_ns();
		channel_hear(&link->channel, &packet);
		if (link->last_heard - link->last_sent > RELAY_TICK_MS * NS_PER_MS / 2)
			link->channel.owes_report = true;
		buffer_clear(&link->other_text);
		text_start = i + 1;
	}
	if (text_start < heard->size)
		buffer_bytes(&link->other_text, heard->data + text_start, heard->size - text_start);
	if (link->other_text.size > MAX_OTHER_TEXT)
		buffer_consume(&link->other_text, link->other_text.size - MAX_OTHER_TEXT);
	buffer_clear(heard);
}

/* Returns the pipe that has no room for the next piece, or -1. */
static int pass_on_output(struct relay_link *link)
{
	for (const struct channel_piece *piece; (piece = channel_peek(&link->channel));) {
		if (piece->kind == RELAY_EXIT) {
			end_command(&link->current, piece->data[0]);
			link->awaits_exit = false;
		} else {
			/* A pipe takes so short a write whole, or not at all. */
			int fd = link->current.outputs[piece->kind == RELAY_STDERR];
			if (write(fd, piece->data, piece->size) < 0 && errno == EAGAIN)
				return fd;
		}
		channel_take(&link->channel);
	}
	return -1;
}

static void begin_message(struct relay_link *link, enum relay_kind kind, const char *bytes, size_t size)
{
	link->message_kind = kind;
	link->input_size = kind == RELAY_STDIN ? size : 0;
	link->packed_done = 0;
	link->packed_size = (size_t)LZ4_compress_HC(bytes, link->packed, (int)size, sizeof(link->packed),
	                                            LZ4HC_CLEVEL_MAX);
}

static bool begin_next_command(struct relay_link *link)
{
	pthread_mutex_lock(&link->lock);
	link->current = link->next;
	link->next = NO_RELAYED_COMMAND;
	pthread_mutex_unlock(&link->lock);
	AUTO_FREE char *text = pointer_take((void *)&link->current.text);
	if (text)
		begin_message(link, RELAY_RUN, text, strlen(text));
	link->awaits_exit = text;
	return text;
}

/* Returns whether there is one. */
static bool begin_next_message(struct relay_link *link)
{
	struct relayed_command *command = &link->current;
	if (!link->awaits_exit)
		return begin_next_command(link);
	char bytes[RELAY_MAX_MESSAGE];
	if (command->status >= 0 && read(command->status, bytes, 1) == 0) {
		close_command(command);
		begin_message(link, RELAY_ABANDON, "", 0);
		return true;
	}
	ssize_t size = command->input >= 0 ? read(command->input, bytes, sizeof(bytes)) : -1;
	if (size < 0)
		return false;
	if (!size)
		fd_close(&command->input);
	begin_message(link, size ? RELAY_STDIN : RELAY_CLOSE_STDIN, bytes, (size_t)size);
	return true;
}

static void fill_channel(struct relay_link *link)
{
	while (channel_has_room(&link->channel) &&
	       (link->packed_done < link->packed_size || begin_next_message(link))) {
		size_t left = link->packed_size - link->packed_done, size = MIN_OF(left, PACKET_MAX_DATA);
		channel_put(&link->channel, (uint8_t)(size == left ? link->message_kind : RELAY_PART),
		            link->packed + link->packed_done, size);
		link->packed_done += size;
		link->input_sent += link->input_size * size / link->packed_size;
	}
}

static void send_packets(struct relay_link *link)
{
	/* A board that has restarted must not get keys: they would stop its boot loader. */
	while (!link->unsent.size && channel_has_packet(&link->channel) &&
	       monotonic_ns() - link->last_heard < RELAY_TRUST_MS * NS_PER_MS) {
		uint8_t coded[PACKET_MAX_CODED_SIZE];
		struct packet packet = channel_next_packet(&link->channel);
		buffer_bytes(&link->unsent, coded, packet_encode(&packet, PACKETS_AS_TEXT, coded));
		link->last_sent = monotonic_ns();
		link->line->has_ended |= !link_send(link->line->to_board, &link->unsent);
	}
}

static void work(struct relay_link *link)
{
	struct terminal_line *line = link->line;
	int full_pipe = pass_on_output(link);
	fill_channel(link);
	send_packets(link);
	bool has_room = channel_has_room(&link->channel);
	struct pollfd fds[] = {
		{ .fd = line->from_board, .events = POLLIN },
		{ .fd = link->unsent.size ? line->to_board : -1, .events = POLLOUT },
		{ .fd = link->wakes_thread, .events = POLLIN },
		{ .fd = full_pipe, .events = POLLOUT },
		{ .fd = has_room ? link->current.input : -1, .events = POLLIN },
		{ .fd = has_room ? link->current.status : -1, .events = POLLIN },
	};
	poll(fds, ARRAY_LEN(fds), RELAY_TICK_MS);
	if (fds[0].revents)
		line->has_ended |= !link_receive(line->from_board, &line->heard);
	if (fds[1].revents)
		line->has_ended |= !link_send(line->to_board, &link->unsent);
	eventfd_t count;
	if (fds[2].revents)
		eventfd_read(link->wakes_thread, &count);
	take_what_was_heard(link);
}

static char *describe_failure(const struct relay_link *link)
{
	if (link->line->has_ended)
		return must_strdup("the line has closed");
	AUTO_FREE char *words = console_last_words(&link->other_text);
	bool has_words = *words && !console_is_garbled(&link->other_text);
	return must_asprintf("the relay has not answered for %d s%s%s", (int)(RELAY_SILENCE_LIMIT / NS_PER_S),
	                     has_words ? ", and the console shows: " : "", has_words ? words : "");
}

static void *run_link(void *argument)
{
	struct relay_link *link = argument;
	/* The time is from before the wait, so that being suspended is not silence. */
	for (uint64_t now = 0; !link->line->has_ended && now < link->last_heard + RELAY_SILENCE_LIMIT;) {
		if (link->is_closing)
			return NULL;
		now = monotonic_ns();
		work(link);
	}
	pthread_mutex_lock(&link->lock);
	link->failure = describe_failure(link);
	struct relayed_command *commands[] = { &link->current, &link->next };
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (commands[i]->status < 0)
			continue;
		dprintf(commands[i]->outputs[1], "\n%s\n", link->failure);
		end_command(commands[i], LINK_FAILURE_STATUS);
	}
	pthread_mutex_unlock(&link->lock);
	return NULL;
}

static void link_free(struct relay_link *link)
{
	fd_close(&link->wakes_thread);
	close_command(&link->current);
	close_command(&link->next);
	buffer_free(&link->unsent);
	buffer_free(&link->other_text);
	free(link->failure);
	free(link);
}

static bool await_relay(struct relay_link *link, const char *start_keys, struct error *err)
{
	struct terminal_line *line = link->line;
	for (unsigned i = 0; i < START_ATTEMPTS && !link->last_heard; i++) {
		line_type(line, start_keys);
		uint64_t deadline = line_deadline(line, strlen(start_keys), START_PATIENCE);
		while (!link->last_heard && line_listen(line, deadline))
			take_what_was_heard(link);
		if (!line_check(line, err))
			return false;
	}
	return link->last_heard ||
	       error_set(err, "the relay does not start on %s. Is its console a terminal?", line->board_name);
}

bool relay_link_open(struct terminal_line *line, const char *start_keys, struct relay_link **out,
                     struct error *err)
{
	struct relay_link *link = must_calloc(1, sizeof(*link));
	link->line = line;
	link->current = link->next = NO_RELAYED_COMMAND;
	link->wakes_thread = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&link->lock, NULL);
	bool ok = await_relay(link, start_keys, err);
	if (ok && (link->wakes_thread < 0 || !thread_start(&link->thread, run_link, link)))
		ok = error_errno(err, "cannot start the link to the relay");
	if (ok)
		*out = link;
	else
		link_free(link);
	return ok;
}

void relay_link_close(struct relay_link *link)
{
	if (!link)
		return;
	link->is_closing = true;
	eventfd_write(link->wakes_thread, 1);
	pthread_join(link->thread, NULL);
	link_free(link);
}

static bool make_pipe(int *read_end, int *write_end)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return false;
	*read_end = ends[0];
	*write_end = ends[1];
	return true;
}

bool relay_link_start(struct relay_link *link, const char *shell_command, struct remote *remote,
                      struct error *err)
{
	*remote = NO_REMOTE;
	if (strlen(shell_command) > RELAY_MAX_MESSAGE)
		return error_set(err, "a command for %s is too long", link->line->board_name);
	struct relayed_command command = NO_RELAYED_COMMAND;
	int sockets[2] = { -1, -1 };
	bool ok = (make_pipe(&command.input, &remote->to_stdin) &&
	           make_pipe(&remote->from_stdout, &command.outputs[0]) &&
	           make_pipe(&remote->from_stderr, &command.outputs[1]) &&
	           socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, sockets) == 0) ||
	          error_errno(err, "cannot start a command on %s", link->line->board_name);
	command.status = sockets[0];
	remote->from_status = sockets[1];
	command.text = must_strdup(shell_command);

	pthread_mutex_lock(&link->lock);
	if (ok && link->failure)
		ok = error_set(err, "lost the connection to %s: %s", link->line->board_name, link->failure);
	close_command(ok ? &link->next : &command);
	if (ok)
		link->next = command;
	link->input_sent = 0;
	pthread_mutex_unlock(&link->lock);
	eventfd_write(link->wakes_thread, 1);
	return ok;
}

size_t relay_link_input_sent(const struct relay_link *link)
{
	return link->input_sent;
}
