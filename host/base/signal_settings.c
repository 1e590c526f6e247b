#include "host/base/signal_settings.h"

#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>

static sigset_t inherited_ignored, inherited_blocked;

void signal_settings_init(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inherited_ignored, number);
	}
	signal(SIGCHLD, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN); /* The write then fails, and is reported and cleaned up like any other. */
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, &inherited_blocked);
}

static void apply_in_child(const sigset_t *ignored, const sigset_t *blocked)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, blocked, NULL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void signal_settings_for_helper(void)
{
	sigset_t ignored, blocked;
	sigemptyset(&ignored);
	sigemptyset(&blocked);
	sigaddset(&ignored, SIGINT);
	if (sigismember(&inherited_ignored, SIGHUP)) /* nohup is meant for the link too. */
		sigaddset(&ignored, SIGHUP);
	apply_in_child(&ignored, &blocked);
}

void signal_settings_for_command(void)
{
	sigset_t ignored = inherited_ignored, blocked = inherited_blocked;
	sigdelset(&ignored, SIGINT);
	sigdelset(&ignored, SIGTERM);
	sigdelset(&blocked, SIGINT);
	sigdelset(&blocked, SIGTERM);
	apply_in_child(&ignored, &blocked);
}
