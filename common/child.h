/* The end of a child process. */
#pragma once

#include <sys/types.h>

#include "common/util.h"

/*
 * Collects the child if it has ended, and gives its status as a shell would. SIGCHLD must not be ignored,
 * which each program sees to as it starts.
 */
bool child_has_ended(pid_t pid, int *status);
/* The same. The signal that killed it, if one did, is in the next bits. */
#define STATUS_SIGNAL_SHIFT 8
bool child_has_ended_how(pid_t pid, int *status);
/* Waits for its end. */
int child_wait(pid_t pid);
