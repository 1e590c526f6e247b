#include "target/record/realtime.h"

#include <sched.h>
#include <sys/syscall.h>

#include "common/io.h"
#include "common/plan.h"
#include "target/base/notice.h"
#include "target/base/text_file.h"

#define SHORTEST_STALL (200 * NS_PER_MS)

/* These are system calls, since musl's functions of the same names only fail. Their parameter is one int. */
bool realtime_set_own_priority(uint32_t priority, struct error *err)
{
	int policy = (priority ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK;
	if (syscall(SYS_sched_setscheduler, 0, policy, &priority) != 0)
		return error_errno(err, "--realtime needs root, or a high enough ulimit -r");
	return true;
}

/* 0 on a kernel without CONFIG_SCHED_INFO. */
static uint64_t own_time_runnable(void)
{
	char text[64], *next = text;
	take_text(open_formatted("/proc/self/schedstat"), text, sizeof(text));
	take_decimal(&next);
	return take_decimal(&next);
}

static bool suspect_thread(void *context, uint32_t tid)
{
	struct starvation *starvation = context;
	int priority = 0;
	syscall(SYS_sched_getparam, tid, &priority);
	if (priority && tid != (uint32_t)getpid() && procfs_status(tid, &starvation->culprit) &&
	    starvation->culprit.is_active)
		starvation->priority = priority;
	return !starvation->priority;
}

static bool suspect_process(void *context, uint32_t pid)
{
	const struct starvation *starvation = context;
	procfs_each_thread(pid, suspect_thread, context);
	return !starvation->priority;
}

void starvation_start(struct starvation *starvation)
{
	starvation->last_run = monotonic_ns();
	starvation->time_runnable = own_time_runnable();
}

void starvation_watch(struct starvation *starvation, uint64_t due)
{
	uint64_t now = monotonic_ns(), stall = now - (due ?: starvation->last_run);
	starvation->last_run = now;
	if (stall < SHORTEST_STALL)
		return;
	/* It may instead have been stopped, or busy, or waiting for a disk. */
	uint64_t before = starvation->time_runnable;
	starvation->time_runnable = own_time_runnable();
	if (before && starvation->time_runnable - before < stall / 2)
		return;
	if (!starvation->priority)
		procfs_each_process(suspect_process, starvation);
	if (before || starvation->priority)
		starvation->ended_at = now;
}

bool starvation_explains(struct starvation *starvation, uint64_t since)
{
	if (since > starvation->ended_at)
		return false;
	if (starvation->priority && !starvation->has_told) {
		starvation->has_told = true;
		notice("samples are lost while %s runs at the real-time priority %d.\n"
		       "--realtime %d lets the agent interrupt it.",
		       starvation->culprit.name, starvation->priority,
		       MIN_OF(starvation->priority + 1, MAX_REALTIME_PRIORITY));
	}
	return true;
}
