/* The events that record system calls. */
#pragma once

#include "arch/arch.h"
#include "common/error.h"
#include "common/plan.h"

#define MAX_SYSCALL_EVENTS 4

/* A zeroed one is empty. The events point into its buffers. */
struct syscall_plan {
	struct event_request events[MAX_SYSCALL_EVENTS];
	size_t event_count;
	struct buffer names, table, filter, exit_filter, kernel_places;
};

/* No names mean all calls. A name may be a glob. `stacks` says how those are taken, if at all. */
bool syscall_plan_make(struct syscall_plan *plan, const struct arch *kernel, char *const *names,
                       size_t name_count, const struct event_request *stacks, struct error *err);
void syscall_plan_free(struct syscall_plan *plan);
