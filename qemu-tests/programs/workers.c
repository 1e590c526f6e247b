/*
 * Spins in two threads. At SIGUSR1 it starts a third thread and a child, which spin too, and at SIGUSR2 they
 * all end. A thread, once named, prints its name and id.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "touch_stack.h"

static volatile unsigned sink;

__attribute__((noinline)) static void *spin(void *name)
{
	prctl(PR_SET_NAME, name);
	dprintf(STDOUT_FILENO, "%s %d\n", (const char *)name, (int)syscall(SYS_gettid));
	for (;; usleep(2000))
		for (unsigned i = 0; i < 300000; i++)
			sink += i;
}

int main(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	pthread_t thread;
	pthread_create(&thread, NULL, spin, "first");
	pthread_create(&thread, NULL, spin, "second");
	pid_t child = 0;
	while (sigwaitinfo(&signals, NULL) != SIGUSR2) {
		if (child)
			continue;
		pthread_create(&thread, NULL, spin, "late");
		child = fork();
		if (!child) {
			touch_stack();
			spin("child");
		}
	}
	if (child) {
		kill(child, SIGKILL);
		wait(NULL);
	}
	return 0;
}
