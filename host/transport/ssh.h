/* Runs shell commands on a board through the user's own ssh program; or on this machine, with no ssh. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct ssh;

/* `program` is "CMD ARGS", or NULL for ssh. Nothing connects until a command starts. */
bool ssh_open(const char *destination, const char *program, struct ssh **out, struct error *err);
struct ssh *ssh_open_local(void);
bool ssh_is_local(const struct ssh *ssh);
void ssh_close(struct ssh *ssh); /* Accepts NULL. */
/* The connection now ends with the commands that are running, so nothing is left even if we are killed. */
void ssh_expect_no_more(struct ssh *ssh);
const char *ssh_destination(const struct ssh *ssh);

/* A command that is running. Its descriptors are non-blocking, and -1 once closed. */
struct remote {
	pid_t pid;
	int to_stdin, from_stdout, from_stderr;
	struct buffer errors; /* The last of its stderr, and of ssh's. */
	int status;           /* After remote_end. */
};

#define NO_REMOTE ((struct remote){ .to_stdin = -1, .from_stdout = -1, .from_stderr = -1 })

bool remote_start(const struct ssh *ssh, const char *shell_command, struct remote *remote, struct error *err);
/* To call when `from_stderr` is readable. */
void remote_collect_errors(struct remote *remote);
/* Closes its input, gives it `patience` ns to end, and then ends ssh. `errors` stays until remote_free. */
void remote_end(struct remote *remote, uint64_t patience);
void remote_free(struct remote *remote);

/* After remote_end: the last line of `errors`, or "". */
const char *remote_last_error(struct remote *remote);
/* After remote_end, for a command that gave no sign of having started. Returns false. */
bool remote_explain_failure(const struct ssh *ssh, struct remote *remote, struct error *err);

/* Runs a command to its end, with this input. Its status and errors are left in `remote`. */
bool remote_run(const struct ssh *ssh, const char *shell_command, const void *input, size_t input_size,
                struct buffer *output, struct remote *remote, struct error *err);
