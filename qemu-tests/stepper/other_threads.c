#include "qemu-tests/stepper/other_threads.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target/base/procfs.h"

#define MAX_THREADS 64
#define BRIEF_RUN_US 40000

static pid_t held[MAX_THREADS];
static size_t held_count;

static bool hold(void *process, uint32_t tid)
{
	pid_t thread = (pid_t)tid;
	if (thread != *(const pid_t *)process && !ptrace(PTRACE_SEIZE, thread, NULL, NULL) &&
	    !ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) && waitpid(thread, NULL, __WALL) == thread)
		held[held_count++] = thread;
	return held_count < MAX_THREADS;
}

void other_threads_hold(pid_t process)
{
	procfs_each_thread((uint32_t)process, hold, &process);
}

void other_threads_run_briefly(pid_t process)
{
	while (held_count)
		ptrace(PTRACE_DETACH, held[--held_count], NULL, NULL);
	usleep(BRIEF_RUN_US);
	other_threads_hold(process);
}
