#include "target/relay/relay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "common/io.h"
#include "common/relay.h"
#include "target/relay/job.h"

struct relay {
	struct relay_job job;
	unsigned silent_ticks, leave_keys;
	bool is_over;
	size_t packed_size, input_size, input_done;
	struct packet_decoder decoder;
	struct channel channel;
	char packed[RELAY_MAX_PACKED], message[RELAY_MAX_MESSAGE + 1];
};

static void follow_message(struct relay *relay, enum relay_kind kind)
{
	int size = LZ4_decompress_safe(relay->packed, relay->message, (int)relay->packed_size,
	                               RELAY_MAX_MESSAGE);
	relay->packed_size = 0;
	if (size < 0) {
		relay->is_over = true;
	} else if (kind == RELAY_RUN) {
		relay->message[size] = '\0';
		relay_job_start(&relay->job, relay->message);
	} else if (kind == RELAY_STDIN) {
		relay->input_size = (size_t)size;
		relay->input_done = 0;
	} else if (kind == RELAY_CLOSE_STDIN) {
		fd_close(&relay->job.input);
	} else {
		relay_job_abandon(&relay->job);
	}
}

/* Returns whether none is left. What the command no longer reads is dropped. */
static bool pass_on_input(struct relay *relay)
{
	while (relay->input_done < relay->input_size) {
		size_t left = relay->input_size - relay->input_done;
		ssize_t size = write(relay->job.input, relay->message + relay->input_done, left);
		if (size < 0 && errno == EAGAIN)
			return false;
		relay->input_done += size < 0 ? left : (size_t)size;
	}
	return true;
}

static void take_pieces(struct relay *relay)
{
	const struct channel_piece *piece;
	while (pass_on_input(relay) && (piece = channel_peek(&relay->channel))) {
		if (piece->size > sizeof(relay->packed) - relay->packed_size) {
			relay->is_over = true;
			return;
		}
		memcpy(relay->packed + relay->packed_size, piece->data, piece->size);
		relay->packed_size += piece->size;
		if (piece->kind != RELAY_PART)
			follow_message(relay, piece->kind);
		channel_take(&relay->channel);
	}
}

static void listen_to_host(struct relay *relay)
{
	uint8_t bytes[4 * KIB];
	ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));
	for (ssize_t i = 0; i < size; i++) {
		relay->leave_keys = bytes[i] == CTRL_U || bytes[i] == CTRL_C ? relay->leave_keys + 1 : 0;
		relay->is_over |= relay->leave_keys == RELAY_LEAVE_KEYS;
		struct packet packet;
		if (packet_decode(&relay->decoder, PACKETS_AS_TEXT, bytes[i], &packet)) {
			relay->silent_ticks = 0;
			channel_hear(&relay->channel, &packet);
		}
	}
}

/*
 * The write blocks, since O_NONBLOCK would also reach the shell's background jobs. It is short: a terminal
 * polls as writable only when its buffer is nearly empty.
 */
static void send_packet(struct relay *relay)
{
	uint8_t coded[PACKET_MAX_CODED_SIZE];
	struct packet packet = channel_next_packet(&relay->channel);
	write_all(STDOUT_FILENO, coded, packet_encode(&packet, PACKETS_AS_BYTES, coded));
}

static void work(struct relay *relay)
{
	const struct relay_job *job = &relay->job;
	bool has_room = channel_has_room(&relay->channel);
	struct pollfd fds[] = {
		{ .fd = STDIN_FILENO, .events = POLLIN },
		{ .fd = channel_has_packet(&relay->channel) ? STDOUT_FILENO : -1, .events = POLLOUT },
		{ .fd = relay->input_done < relay->input_size ? job->input : -1, .events = POLLOUT },
		{ .fd = has_room ? job->outputs[0] : -1, .events = POLLIN },
		{ .fd = has_room ? job->outputs[1] : -1, .events = POLLIN },
	};
	if (poll(fds, ARRAY_LEN(fds), RELAY_TICK_MS) == 0) {
		relay->channel.owes_report = true;
		relay->is_over |= ++relay->silent_ticks > RELAY_SILENT_TICKS;
	}
	relay->is_over |= (fds[0].revents & ~POLLIN) != 0;
	if (fds[0].revents)
		listen_to_host(relay);
	take_pieces(relay);
	relay_job_report(&relay->job, &relay->channel);
	if (fds[1].revents)
		send_packet(relay);
}

static void end_poll(int number)
{
	(void)number;
}

void relay_serve(void)
{
	static struct relay relay;
	relay.job = NO_RELAY_JOB;
	relay.channel.owes_report = true;
	signal(SIGCHLD, end_poll);
	signal(SIGPIPE, end_poll); /* Unlike ignoring it, this does not pass through exec. */
	while (!relay.is_over)
		work(&relay);
}
