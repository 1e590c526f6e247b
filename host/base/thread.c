#include "host/base/thread.h"

#include <errno.h>
#include <signal.h>

bool thread_start(pthread_t *thread, void *(*work)(void *), void *argument)
{
	sigset_t all, before;
	sigfillset(&all);
	/* A fault whose signal is blocked kills the program, without the message of shrunk_file.h. */
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(thread, NULL, work, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !errno;
}
