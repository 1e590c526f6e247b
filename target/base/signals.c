#include "target/base/signals.h"

#include <signal.h>

static volatile sig_atomic_t stop_signal, wants_snapshot;

static void note_signal(int number)
{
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
	/* Whatever started us may have blocked some. */
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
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
