/* A way to run shell commands on a board. Each kind puts this first in its own state. */
#pragma once

#include "host/transport/remote.h"

struct transport {
	const struct transport_type *type;
	const char *board_name; /* For messages. */
	bool is_local;          /* The board is this machine. */
};

/* Any but `start` may be NULL. The functions below say what they do. */
struct transport_type {
	bool (*start)(struct transport *transport, const char *shell_command, struct remote *remote,
	              struct error *err);
	/* Returns whether it knows the cause, which is then in `err`. */
	bool (*find_cause)(const struct transport *transport, struct remote *remote, struct error *err);
	void (*expect_no_more)(struct transport *transport);
	void (*close)(struct transport *transport);
};

/* `program` is "CMD ARGS", or NULL for the user's ssh. Nothing connects until a command starts. */
bool ssh_transport_open(const char *destination, const char *program, struct transport **out,
                        struct error *err);
struct transport *local_transport_open(void);
void transport_close(struct transport *transport); /* Accepts NULL. */

/* Every byte passes unchanged, both ways, though a banner may come before the command's output. */
bool transport_start(struct transport *transport, const char *shell_command, struct remote *remote,
                     struct error *err);
/* The connection now ends with the commands that are running, so nothing is left even if we are killed. */
void transport_expect_no_more(struct transport *transport);
/* After remote_end, for a command that gave no sign of having started. Returns false. */
bool transport_explain_failure(const struct transport *transport, struct remote *remote, struct error *err);
