/* A shell command on a board, as this machine sees it: a helper process and its three pipes. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

/* Its descriptors are non-blocking, and -1 once closed. */
struct remote {
	pid_t pid;
	int from_status; /* If a thread stands in for the helper. It gives one byte; closing it ends the
	                    command. */
	int to_stdin, from_stdout, from_stderr;
	struct buffer errors; /* The last of its stderr, and of the helper's. */
	int status;           /* After remote_end. */
};

#define NO_REMOTE ((struct remote){ .from_status = -1, .to_stdin = -1, .from_stdout = -1, .from_stderr = -1 })

struct helper {
	const char *const *argv;
	bool needs_terminal;    /* To ask for a password. Otherwise it gets a process group of its own. */
	const char *if_missing; /* What to do when it cannot be run. */
};

bool remote_spawn(struct helper helper, struct remote *remote, struct error *err);
/* To call when `from_stderr` is readable. */
void remote_collect_errors(struct remote *remote);
/* Gives it this input, takes its output, and ends it. Its status and errors are left in `remote`. */
bool remote_run_to_end(struct remote *remote, const void *input, size_t input_size, struct buffer *output,
                       struct error *err);
/* The same in steps: exchange until that returns false, and then finish. */
bool remote_exchange(struct remote *remote, struct buffer *unsent, struct buffer *output);
bool remote_finish(struct remote *remote, struct error *err);
/* Closes its input, gives it `patience` ns to end, and then ends the helper. `errors` stays until
 * remote_free. */
void remote_end(struct remote *remote, uint64_t patience);
void remote_free(struct remote *remote);

/* After remote_end: the last line of `errors`, or "". */
const char *remote_last_error(struct remote *remote);
