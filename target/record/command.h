/* A command that the agent starts. */
#pragma once

#include "common/gate.h"
#include "common/plan.h"

enum command_output {
	OUTPUT_PIPED,
	OUTPUT_INHERITED, /* And so is stdin, and the process group that a terminal talks to. */
	OUTPUT_TO_STDERR,
	OUTPUT_DISCARDED,
};

struct launched_command {
	enum command_output output;
	pid_t pid; /* 0 when there is none, or it has been waited for. */
	struct gate gate;
	int output_fds[2]; /* Its stdout and stderr, non-blocking; -1 after their end. */
	int status;        /* As child_has_ended_how gives it. */
	bool was_stopped;
};

#define NO_COMMAND ((struct launched_command){ .gate = NO_GATE, .output_fds = { -1, -1 } })

/* Points stdin, stdout and stderr at /dev/null. */
void detach_standard_streams(void);

/* It waits at its gate. */
bool command_prepare(struct launched_command *command, const struct plan *plan, struct error *err);

bool command_is_running(struct launched_command *command);
/* Signals it and the rest of its process group. Its status then counts as 0. */
void command_stop(struct launched_command *command, int signal_number);
/* Whatever it left running keeps a reader for its output, and so is spared SIGPIPE. */
void command_close(struct launched_command *command);
