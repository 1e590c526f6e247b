#include "target/base/signals.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

static sigset_t no_signals;
static volatile sig_atomic_t stop_signal, wants_snapshot;
/* A signal makes the first a descriptor that is not open, which ends a poll that was about to begin. */
static struct pollfd awaited[1 + MAX_AWAITED_FDS];

static void note_signal(int number)
{
	awaited[0].fd = INT_MAX;
	if (number == SIGUSR2)
		wants_snapshot = true;
	else if (number != SIGCHLD && number != SIGIO)
		stop_signal = number;
}

void signals_catch(void)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGCHLD, SIGUSR2, SIGIO };
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		sigaction(signals[i], &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/*
	 * An alarm sends SIGIO at each sample. That would cut sendfile short, start fork over and over, and
	 * go on without end where the return from the handler is itself a sample.
	 */
	sigset_t held = { 0 };
	sigaddset(&held, SIGIO);
	sigprocmask(SIG_SETMASK, &held, NULL);
}

void signals_unblock(void)
{
	sigprocmask(SIG_SETMASK, &no_signals, NULL);
}

void signals_poll(struct pollfd *fds, size_t count, int timeout_ms)
{
	memcpy(awaited + 1, fds, count * sizeof(*fds));
	const struct timespec timeout = { .tv_sec = timeout_ms / 1000,
		                          .tv_nsec = timeout_ms % 1000 * (long)NS_PER_MS };
	ppoll(awaited, 1 + count, &timeout, &no_signals);
	awaited[0].fd = -1;
	memcpy(fds, awaited + 1, count * sizeof(*fds));
}

int signals_stop_request(void)
{
	return stop_signal;
}

bool signals_take_snapshot_request(void)
{
	if (!wants_snapshot)
		return false;
	wants_snapshot = false;
	return true;
}
