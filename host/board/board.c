#include "host/board/board.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/io.h"
#include "host/base/interrupt.h"
#include "host/board/agent_link.h"
#include "host/board/failed_start.h"
#include "host/transport/shell_words.h"

#define SERIAL_PREFIX "serial:"
#define ADB_PREFIX "adb:"

#define MAX_BANNER_SIZE MIB
/* Time for the agent to undo what it did on the board. */
#define AGENT_EXIT_PATIENCE (5 * NS_PER_S)
#define RESTART_PATIENCE (20 * NS_PER_S)

struct board {
	struct transport *transport;
	struct deployment deployment;
	bool use_sudo;

	struct remote agent;
	struct agent_link *link; /* NULL before the agent starts, and after it has failed. */
	struct buffer in, out;
	bool holds_stream;
	struct buffer held; /* Frames. */
	bool has_hello, has_hung_up, has_assistant;
	uint64_t start_deadline;               /* UINT64_MAX at first: ssh may be asking for a password. */
	uint64_t oom_kills, earlier_oom_kills; /* As this agent found them, and the one before. */
};

static const char *after_prefix(const char *text, const char *prefix)
{
	return text && !strncmp(text, prefix, strlen(prefix)) ? text + strlen(prefix) : NULL;
}

enum board_route board_route_of(const char *destination)
{
	if (after_prefix(destination, SERIAL_PREFIX))
		return BOARD_BY_SERIAL;
	if (after_prefix(destination, ADB_PREFIX))
		return BOARD_BY_ADB;
	return destination ? BOARD_BY_SSH : BOARD_IS_LOCAL;
}

static bool open_transport(const struct board_options *options, struct transport **out, struct error *err)
{
	const char *destination = options->destination;
	switch (board_route_of(destination)) {
	case BOARD_BY_SERIAL:
		return serial_transport_open(after_prefix(destination, SERIAL_PREFIX), options->login, out,
		                             err);
	case BOARD_BY_ADB:
		return adb_transport_open(after_prefix(destination, ADB_PREFIX), out, err);
	case BOARD_BY_SSH:
		return ssh_transport_open(destination, options->ssh_program, out, err);
	default:
		*out = local_transport_open();
		return true;
	}
}

static void end_agent(struct board *board, uint64_t patience)
{
	agent_link_close(board->link);
	board->link = NULL;
	remote_end(&board->agent, patience);
}

bool board_open(const struct board_options *options, struct board **out, struct error *err)
{
	struct board *board = must_calloc(1, sizeof(*board));
	board->agent = NO_REMOTE;
	board->use_sudo = options->use_sudo;
	board->start_deadline = UINT64_MAX;
	if (!open_transport(options, &board->transport, err) ||
	    !deploy_agent(board->transport, options->agent_dir, &board->deployment, err)) {
		board_close(board);
		return false;
	}
	*out = board;
	return true;
}

void board_close(struct board *board)
{
	if (!board)
		return;
	end_agent(board, AGENT_EXIT_PATIENCE);
	remote_free(&board->agent);
	transport_close(board->transport);
	buffer_free(&board->in);
	buffer_free(&board->held);
	buffer_free(&board->out);
	free(board->deployment.agent_path);
	free(board);
}

void board_close_at(struct board **board)
{
	board_close(*board);
	*board = NULL;
}

const struct deployment *board_deployment(const struct board *board)
{
	return &board->deployment;
}

char *board_path_beside_agent(const struct board *board, const char *name)
{
	const char *agent = board_deployment(board)->agent_path;
	return must_asprintf("%.*s%s", (int)(strrchr(agent, '/') + 1 - agent), agent, name);
}

const char *board_name(const struct board *board)
{
	return board->transport->board_name;
}

const char *board_server_name(const struct board *board)
{
	return board->transport->server_name;
}

bool board_is_local(const struct board *board)
{
	return board->transport->is_local;
}

char *board_reword(const struct board *board, const char *message)
{
	static const char phrase[] = "the board";
	AUTO_BUFFER struct buffer text = { 0 };
	for (const char *found; board_is_local(board) && (found = strstr(message, phrase));
	     message = found + strlen(phrase))
		buffer_printf(&text, "%.*s%s", (int)(found - message), message, board_name(board));
	return must_asprintf("%s%s", buffer_text(&text), message);
}

void board_reword_error(const struct board *board, struct error *err)
{
	AUTO_FREE char *message = board_reword(board, err->text);
	snprintf(err->text, sizeof(err->text), "%s", message);
}

bool board_lacks_assistant(const struct board *board)
{
	return !board->has_assistant;
}

void board_note_assistant(struct board *board)
{
	board->has_assistant = true;
}

struct buffer *board_outbox(struct board *board)
{
	return &board->out;
}

static bool explain_no_start(struct board *board, struct error *err)
{
	end_agent(board, interrupt_count() ? 0 : AGENT_EXIT_PATIENCE);
	const char *line = remote_last_error(&board->agent);
	if (board->use_sudo && strstr(line, "sudo"))
		return error_set(
			err,
			"cannot start the agent through sudo on %s (%s). sudo must be installed, and ask for no password",
			board_name(board), line);
	if (!interrupt_count() &&
	    explain_failed_start(board_name(board), board->deployment.arch, board->agent.status, line, err))
		return false;
	return transport_explain_failure(board->transport, &board->agent, err);
}

/* Returns whether the agent's first words came. */
static bool skip_banner(struct board *board)
{
	struct buffer *in = &board->in;
	while (agent_link_receive(board->link, 200, in) == LINK_IS_OPEN && !interrupt_count() &&
	       monotonic_ns() < board->start_deadline) {
		const uint8_t *magic =
			in->size ? memmem(in->data, in->size, LINK_MAGIC, strlen(LINK_MAGIC)) : NULL;
		size_t banner_size = magic ? (size_t)(magic - in->data) : in->size;
		if (banner_size > MAX_BANNER_SIZE)
			return false;
		if (magic) {
			buffer_consume(in, banner_size + strlen(LINK_MAGIC));
			return true;
		}
	}
	return false;
}

bool board_start_agent(struct board *board, struct error *err)
{
	AUTO_BUFFER struct buffer command = { 0 };
	buffer_printf(&command, "exec%s", board->use_sudo ? " sudo -n" : "");
	shell_quote(&command, board->deployment.agent_path);
	buffer_printf(&command, " serve");
	if (!transport_start(board->transport, buffer_text(&command), &board->agent, err) ||
	    !agent_link_open(&board->agent, &board->link, err))
		return false;
	if (!skip_banner(board))
		return explain_no_start(board, err);
	agent_link_establish(board->link);
	transport_expect_no_more(board->transport);
	return true;
}

bool board_has_hung_up(const struct board *board)
{
	return board->has_hung_up;
}

static bool ignore_frame(void *context, struct link_frame *frame, struct error *err)
{
	(void)context, (void)frame, (void)err;
	return true;
}

bool board_restart_agent(struct board *board, struct error *err)
{
	end_agent(board, AGENT_EXIT_PATIENCE);
	remote_free(&board->agent);
	buffer_clear(&board->in);
	buffer_clear(&board->out);
	board->has_hello = board->has_hung_up = board->has_assistant = false;
	board->earlier_oom_kills = board->oom_kills;
	board->start_deadline = monotonic_ns() + RESTART_PATIENCE;
	bool ok = board_start_agent(board, err);
	while (ok && !board->has_hello)
		ok = board_exchange(board, 10, ignore_frame, NULL, err);
	return ok;
}

bool board_ran_out_of_memory(const struct board *board)
{
	return board->oom_kills > board->earlier_oom_kills;
}

void board_stop_on_interrupt(struct board *board)
{
	if (!board->link)
		return;
	agent_link_send(board->link, &board->out);
	agent_link_stop_on_interrupt(board->link);
}

bool board_is_behind(const struct board *board)
{
	return board->link && agent_link_is_behind(board->link);
}

static bool check_hello(struct board *board, struct link_frame *frame, struct error *err)
{
	board->has_hello =
		frame->type == FRAME_HELLO && cursor_varint(&frame->payload) == board->deployment.checksum;
	board->oom_kills = cursor_varint(&frame->payload);
	return board->has_hello ||
	       error_set(
		       err,
		       "%s on %s was replaced as it started, perhaps by another release of xanalyze. Try again",
		       board->deployment.agent_path, board_name(board));
}

static bool explain_lost_link(struct board *board, struct error *err)
{
	end_agent(board, NS_PER_S);
	board->has_hung_up = true;
	const char *line = remote_last_error(&board->agent);
	if (!*line &&
	    explain_failed_start(board_name(board), board->deployment.arch, board->agent.status, line, err))
		return false;
	if (board_is_local(board))
		return error_set(err, "the agent was killed%s%s", *line ? ": " : "", line);
	return error_set(err, "lost the connection to %s, or its agent was killed%s%s", board_name(board),
	                 *line ? ": " : "", line);
}

void board_hold_stream(struct board *board)
{
	board->holds_stream = true;
}

void board_release_stream(struct board *board)
{
	board->holds_stream = false;
	buffer_bytes(&board->held, board->in.data, board->in.size);
	buffer_free(&board->in);
	board->in = board->held;
	board->held = (struct buffer){ 0 };
}

static bool is_reply(unsigned type)
{
	return type == FRAME_REPLY || type == FRAME_FILE_FOUND || type == FRAME_FILE_OPENED ||
	       type == FRAME_FILE_CHUNK || type == FRAME_FILE_ERROR;
}

bool board_exchange(struct board *board, int timeout_ms,
                    bool (*handle)(void *context, struct link_frame *frame, struct error *err), void *context,
                    struct error *err)
{
	enum link_state state = LINK_HAS_ENDED;
	if (board->link) {
		agent_link_send(board->link, &board->out);
		state = agent_link_receive(board->link, timeout_ms, &board->in);
	}
	if (state == LINK_IS_UNREADABLE)
		return error_errno(err, "cannot read back the data that was buffered on the disk");

	struct cursor cur = cursor_over(board->in.data, board->in.size);
	struct link_frame frame;
	enum frame_check check;
	bool ok = true;
	while (ok && (check = frame_read(&cur, &frame)) == FRAME_IS_WHOLE) {
		if (!board->has_hello)
			ok = check_hello(board, &frame, err);
		else if (board->holds_stream && !is_reply(frame.type))
			frame_write(&board->held, frame.type, frame.payload.data, frame.payload.size);
		else
			ok = handle(context, &frame, err);
	}
	buffer_consume(&board->in, cur.pos);
	if (!ok)
		return false;
	if (board->link)
		agent_link_send(board->link, &board->out);

	if (check == FRAME_IS_BAD)
		return error_set(
			err, "the link to %s is garbled. --ssh must pass bytes unchanged, with no terminal",
			board_name(board));
	if (state == LINK_HAS_ENDED)
		return explain_lost_link(board, err);
	if (state == LINK_IS_SILENT) {
		end_agent(board, 0);
		return error_set(err, "%s has not answered for %d s", board_name(board),
		                 (int)(AGENT_SILENCE_LIMIT / NS_PER_S));
	}
	return true;
}
