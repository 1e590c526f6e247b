#include "host/board/board.h"

#include <poll.h>
#include <string.h>

#include "common/io.h"
#include "host/base/interrupt.h"
#include "host/transport/shell_words.h"

#define MAX_BANNER_SIZE MIB
/* Time for the agent to undo what it did on the board. */
#define AGENT_EXIT_PATIENCE (5 * NS_PER_S)

struct board {
	struct ssh *ssh;
	struct deployment deployment;
	bool use_sudo;

	struct remote agent;
	struct buffer in, out;
	uint64_t last_heard, last_heartbeat;
	bool has_hello;
};

bool board_open(const struct board_options *options, struct board **out, struct error *err)
{
	struct board *board = must_calloc(1, sizeof(*board));
	board->agent = NO_REMOTE;
	board->use_sudo = options->use_sudo;
	board->ssh = options->destination ? NULL : ssh_open_local();
	if ((!board->ssh && !ssh_open(options->destination, options->ssh_program, &board->ssh, err)) ||
	    !deploy_agent(board->ssh, options->agent_dir, &board->deployment, err)) {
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
	remote_end(&board->agent, AGENT_EXIT_PATIENCE);
	remote_free(&board->agent);
	ssh_close(board->ssh);
	buffer_free(&board->in);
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

const char *board_name(const struct board *board)
{
	return ssh_destination(board->ssh);
}

bool board_is_local(const struct board *board)
{
	return ssh_is_local(board->ssh);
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

struct buffer *board_outbox(struct board *board)
{
	return &board->out;
}

/* Returns false at the end of the agent's output. */
static bool transfer(struct board *board, int timeout_ms)
{
	struct remote *agent = &board->agent;
	/* A failure to send shows soon enough as the end of the output, which may still say why. */
	if (agent->to_stdin >= 0 && !link_send(agent->to_stdin, &board->out))
		fd_close(&agent->to_stdin);
	struct pollfd fds[] = {
		{ .fd = agent->from_stdout, .events = POLLIN },
		{ .fd = agent->from_stderr, .events = POLLIN },
		{ .fd = board->out.size ? agent->to_stdin : -1, .events = POLLOUT },
	};
	if (poll(fds, ARRAY_LEN(fds), timeout_ms) <= 0)
		return agent->from_stdout >= 0;
	if (fds[1].revents)
		remote_collect_errors(agent);
	if (fds[0].revents)
		board->last_heard = monotonic_ns();
	return !fds[0].revents || link_receive(agent->from_stdout, &board->in);
}

static bool explain_no_start(struct board *board, struct error *err)
{
	remote_end(&board->agent, interrupt_count() ? 0 : AGENT_EXIT_PATIENCE);
	const char *line = remote_last_error(&board->agent);
	if (board->use_sudo && strstr(line, "sudo"))
		return error_set(
			err,
			"cannot start the agent through sudo on %s (%s); sudo must be there, and ask for no "
			"password",
			board_name(board), line);
	return remote_explain_failure(board->ssh, &board->agent, err);
}

bool board_start_agent(struct board *board, struct error *err)
{
	AUTO_BUFFER struct buffer command = { 0 };
	buffer_printf(&command, "exec%s", board->use_sudo ? " sudo -n" : "");
	shell_quote(&command, board->deployment.agent_path);
	buffer_printf(&command, " serve");
	if (!remote_start(board->ssh, buffer_text(&command), &board->agent, err))
		return false;
	const uint8_t *magic = NULL;
	while (!magic) {
		if (!transfer(board, 200) || interrupt_count() || board->in.size > MAX_BANNER_SIZE)
			return explain_no_start(board, err);
		magic = board->in.size
		                ? memmem(board->in.data, board->in.size, LINK_MAGIC, strlen(LINK_MAGIC))
		                : NULL;
	}
	buffer_consume(&board->in, (size_t)(magic - board->in.data) + strlen(LINK_MAGIC));
	ssh_expect_no_more(board->ssh);
	return true;
}

static bool check_hello(struct board *board, struct link_frame *frame, struct error *err)
{
	board->has_hello =
		frame->type == FRAME_HELLO && cursor_varint(&frame->payload) == board->deployment.checksum;
	return board->has_hello ||
	       error_set(
		       err,
		       "%s on %s was replaced as it started, perhaps by another release of xanalyze; try again",
		       board->deployment.agent_path, board_name(board));
}

static bool explain_lost_link(struct board *board, struct error *err)
{
	remote_end(&board->agent, NS_PER_S);
	const char *line = remote_last_error(&board->agent);
	if (board_is_local(board))
		return error_set(err, "the agent was killed%s%s", *line ? ": " : "", line);
	return error_set(err, "lost the connection to %s, or its agent was killed%s%s", board_name(board),
	                 *line ? ": " : "", line);
}

bool board_exchange(struct board *board, int timeout_ms,
                    bool (*handle)(void *context, struct link_frame *frame, struct error *err), void *context,
                    struct error *err)
{
	if (monotonic_ns() - board->last_heartbeat >= HEARTBEAT_INTERVAL && board->agent.to_stdin >= 0) {
		board->last_heartbeat = monotonic_ns();
		frame_write(&board->out, FRAME_HEARTBEAT, NULL, 0);
	}
	bool is_open = transfer(board, timeout_ms);
	bool is_silent = monotonic_ns() - board->last_heard > AGENT_SILENCE_LIMIT;

	struct cursor cur = cursor_over(board->in.data, board->in.size);
	struct link_frame frame;
	enum frame_check check;
	while ((check = frame_read(&cur, &frame)) == FRAME_IS_WHOLE)
		if (board->has_hello ? !handle(context, &frame, err) : !check_hello(board, &frame, err))
			return false;
	buffer_consume(&board->in, cur.pos);

	if (check == FRAME_IS_BAD)
		return error_set(
			err, "the link to %s is garbled; --ssh must pass bytes unchanged, with no terminal",
			board_name(board));
	if (!is_open)
		return explain_lost_link(board, err);
	if (is_silent) {
		remote_end(&board->agent, 0);
		return error_set(err, "%s has not answered for %d s", board_name(board),
		                 (int)(AGENT_SILENCE_LIMIT / NS_PER_S));
	}
	return true;
}
