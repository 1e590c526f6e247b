/* A way to run shell commands on a board. Each kind puts this first in its own state. */
#pragma once

#include "host/transport/remote.h"

struct transport {
	const struct transport_type *type;
	const char *board_name;    /* For messages. */
	const char *server_name;   /* Of what carries the link on the board. NULL for this machine. */
	bool is_local;             /* The board is this machine. */
	unsigned bytes_per_second; /* Of a slow line; or 0. */
};

struct transport_call {
	const char *command;
	const void *input;
	size_t input_size;
	const char *activity; /* For the progress of a slow transfer; or NULL. */
};

/* Any but `start` may be NULL. The functions below say what they do. */
struct transport_type {
	bool (*start)(struct transport *transport, const char *shell_command, struct remote *remote,
	              struct error *err);
	bool (*run)(struct transport *transport, const struct transport_call *call, struct buffer *output,
	            struct remote *ended, struct error *err);
	bool (*start_relay)(struct transport *transport, const char *path, struct error *err);
	/* Returns whether it knows the cause, which is then in `err`. */
	bool (*find_cause)(const struct transport *transport, struct remote *remote, struct error *err);
	void (*expect_no_more)(struct transport *transport);
	void (*close)(struct transport *transport);
};

/* `program` is "CMD ARGS", or NULL for the user's ssh. Nothing connects until a command starts. */
bool ssh_transport_open(const char *destination, const char *program, struct transport **out,
                        struct error *err);
/* `spec` is "DEVICE[,BAUD]". It logs in as `user` if the console asks; that may be NULL. */
bool serial_transport_open(const char *spec, const char *user, struct transport **out, struct error *err);
/* `serial` is "" for the board that adb picks. */
bool adb_transport_open(const char *serial, struct transport **out, struct error *err);
struct transport *local_transport_open(void);
void transport_close(struct transport *transport); /* Accepts NULL. */

/* Runs a command to its end. `ended` must be NO_REMOTE, and gets the status and the errors. */
bool transport_run(struct transport *transport, const struct transport_call *call, struct buffer *output,
                   struct remote *ended, struct error *err);
/* One that has only a terminal can at first only run commands, slowly. It needs the relay to start them. */
bool transport_needs_relay(const struct transport *transport);
bool transport_start_relay(struct transport *transport, const char *path, struct error *err);

/* Every byte passes unchanged, both ways, though a banner may come before the command's output. */
bool transport_start(struct transport *transport, const char *shell_command, struct remote *remote,
                     struct error *err);
/* The connection now ends with the commands that are running, so nothing is left even if we are killed. */
void transport_expect_no_more(struct transport *transport);
/* After remote_end, for a command that gave no sign of having started. Returns false. */
bool transport_explain_failure(const struct transport *transport, struct remote *remote, struct error *err);

void transport_show_connecting(const struct transport *transport);
/* Shows nothing if `activity` is NULL. */
void transport_show_progress(const char *activity, size_t done, size_t total);
