/* A recording that needs no host: it goes to the board's disk. */
#pragma once

#include "target/record/recorder.h"
#include "target/spool/spool.h"

/* Set `plan`, and zero the rest. */
struct detached {
	const struct plan *plan;
	struct spool spool;
	struct launched_command command;
	struct recorder *recorder;
	size_t log_size;
	int log_fd, parent_fd;
};

/*
 * Forks. The child, in a session of its own, gets true. The parent waits until the child leaves it or ends,
 * and exits with 0 or the child's status.
 */
bool detached_fork(struct detached *detached, struct error *err);
/* The command keeps our stdout and stderr, unless we have forked. */
bool detached_start(struct detached *detached, struct error *err);
/* After a fork: lets the parent go. Notices go to the recording's log from now on. */
void detached_leave_parent(struct detached *detached);
/* Records until the end, and returns the exit status. */
int detached_run(struct detached *detached);
