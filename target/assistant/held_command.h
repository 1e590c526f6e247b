/*
 * A command's addresses are known only once it has mapped its files, and by then it runs. So it is stopped at
 * each of its first system calls, until it has its breakpoints.
 */
#pragma once

#include <sys/types.h>

#include "common/util.h"

/* A zeroed one holds nothing. */
struct held_command {
	pid_t pid;
	unsigned stop_count;
	bool has_just_execed;
};

/* For a process that waits just before its exec. False if it may not be traced, or not without harm. */
bool held_command_take(struct held_command *command, pid_t pid);
/* Whether it has stopped in its own program. One of the next two must then follow. Never waits. */
bool held_command_has_stopped(struct held_command *command);
/* Lets it run to its next system call; or for good, once it has made many. */
void held_command_continue(struct held_command *command);
void held_command_release(struct held_command *command);
