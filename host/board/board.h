/* A board with our agent on it, and the link to that agent. */
#pragma once

#include "common/link.h"
#include "host/board/deploy.h"

struct board_options {
	const char *destination;                     /* NULL for this machine. */
	const char *ssh_program, *login, *agent_dir; /* Any may be NULL. */
	bool use_sudo;
};

enum board_route {
	BOARD_IS_LOCAL,
	BOARD_BY_SSH,
	BOARD_BY_SERIAL,
	BOARD_BY_ADB
};

enum board_route board_route_of(const char *destination);

struct board;

/* Logs in, and installs the agent unless the same one is there. */
bool board_open(const struct board_options *options, struct board **out, struct error *err);
/* Ends the link, and so the agent. Accepts NULL. */
void board_close(struct board *board);
void board_close_at(struct board **board);
#define AUTO_BOARD __attribute__((cleanup(board_close_at)))

const struct deployment *board_deployment(const struct board *board);
/* The caller frees it. */
char *board_path_beside_agent(const struct board *board, const char *name);
const char *board_name(const struct board *board);
/* Of what carries the link there, such as "SSH server". It lasts for ever. NULL for this machine. */
const char *board_server_name(const struct board *board);
bool board_is_local(const struct board *board);
/* Where the board is this machine, makes a message that speaks of "the board" say so. The caller frees it. */
char *board_reword(const struct board *board, const char *message);
void board_reword_error(const struct board *board, struct error *err);

bool board_start_agent(struct board *board, struct error *err);
/* Whether the link has ended by itself, as it does when the agent is killed. */
bool board_has_hung_up(const struct board *board);
/* Ends the agent if it is still there, and starts another. It gives up after some seconds. */
bool board_restart_agent(struct board *board, struct error *err);
/* After a restart: whether the kernel has killed for lack of memory since the agent before started. */
bool board_ran_out_of_memory(const struct board *board);
/* Whether the running agent has yet to be sent xassist; and a note that it has been. */
bool board_lacks_assistant(const struct board *board);
void board_note_assistant(struct board *board);
/* Where to put frames for the agent; board_exchange sends them. */
struct buffer *board_outbox(struct board *board);

/* From now on an interrupt stops the recording at once, even while this thread is blocked. */
void board_stop_on_interrupt(struct board *board);
/* Whether much more has arrived than has been handled. */
bool board_is_behind(const struct board *board);

/* Between these, board_exchange hands over only replies. Other frames wait, and keep their order. */
void board_hold_stream(struct board *board);
void board_release_stream(struct board *board);

/*
 * Sends, waits up to `timeout_ms`, and hands frames that have arrived to `handle`. The link runs by itself
 * between calls. Fails when the link ends or falls silent, or `handle` fails.
 */
bool board_exchange(struct board *board, int timeout_ms,
                    bool (*handle)(void *context, struct link_frame *frame, struct error *err), void *context,
                    struct error *err);
