/* A child that waits just before its exec, so that events can be opened on it first. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct gate {
	int go_fd, exec_error_fd;
};

#define NO_GATE ((struct gate){ -1, -1 })

/* The child first calls `set_up`. Returns its pid, or -1. */
pid_t gate_fork(struct gate *gate, const char *const *argv, void (*set_up)(void *context), void *context,
                struct error *err);
/* Lets it exec the program called `name`. */
bool gate_open(struct gate *gate, const char *name, struct error *err);
/* A child that still waits then exits. */
void gate_close(struct gate *gate);

static inline bool gate_is_shut(const struct gate *gate)
{
	return gate->go_fd >= 0;
}
