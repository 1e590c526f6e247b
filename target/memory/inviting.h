/* Invites heap libraries, and takes the memory that they share. */
#pragma once

#include <poll.h>

#include "common/error.h"
#include "target/memory/watched.h"

#define MAX_CALLERS 32

struct invitations {
	struct heap_invitation invitation;
	const char *const *awaited_names; /* Or NULL. */
	/* The first two are the listening socket and an eventfd for full rings. The rest have yet to send. */
	struct pollfd fds[2 + MAX_CALLERS];
	size_t fd_count;
};

/* Set the first two members, and zero the rest. Close it even after a failure. */
bool invitations_open(struct invitations *invitations, struct error *err);
void invitations_close(struct invitations *invitations);

/* Adds the processes that have answered. Never waits. */
void invitations_take_answers(struct invitations *invitations, struct watched_process **first);

/* Rings a running process's doorbell, unless that is done. After a failure, its `if_silent` says why too. */
bool invitations_wake(const struct invitations *invitations, struct watched_process *process,
                      struct error *err);

/* Whether the process has inherited the invitation. */
bool invitations_include(const struct invitations *invitations, uint32_t pid);
