/*
 * A `-- CMD` on this machine. It is our child and not the agent's, so it has our user, folder, environment,
 * streams and terminal, even when the agent runs under sudo.
 */
#pragma once

#include "common/gate.h"
#include "common/plan.h"

struct local_command {
	const char *name;
	pid_t pid; /* 0 when there is none, or it has been waited for. */
	struct gate gate;
	int status; /* As child_has_ended_how gives it; 0 if we or Ctrl-C stopped it. */
	bool was_stopped;
};

#define NO_LOCAL_COMMAND ((struct local_command){ .gate = NO_GATE })

/* It waits at its gate. */
bool local_command_prepare(struct local_command *command, const struct plan *plan, int stdout_fd,
                           struct error *err);
bool local_command_is_running(struct local_command *command);
/* Signals it, unless it has ended, and waits for it. */
void local_command_end(struct local_command *command);
