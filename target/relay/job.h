/* The shell command that the relay runs for the host. */
#pragma once

#include <sys/types.h>

#include "common/channel.h"

struct relay_job {
	bool is_open; /* Its exit is yet to be reported. */
	pid_t pid;    /* 0 once it has ended, or is abandoned. */
	uint8_t status;
	int input, outputs[2]; /* Non-blocking, or -1. */
};

#define NO_RELAY_JOB ((struct relay_job){ .input = -1, .outputs = { -1, -1 } })

/* A command that cannot be started ends with status 127. */
void relay_job_start(struct relay_job *job, const char *command);
void relay_job_abandon(struct relay_job *job);
/* Puts its output in the channel while there is room, and after all of that its exit. */
void relay_job_report(struct relay_job *job, struct channel *channel);
