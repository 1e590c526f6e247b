#include "host/base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

/* The link's thread reads these too. */
static atomic_int count, last_signal, last_was_typed;

static void note_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	last_was_typed = number == SIGINT && info->si_code == SI_KERNEL;
	last_signal = number;
	count++;
}

static void set_handlers(struct sigaction action)
{
	struct sigaction hangup;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* nohup asks for the recording to go on. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

void interrupt_catch(void)
{
	set_handlers((struct sigaction){ .sa_sigaction = note_signal, .sa_flags = SA_RESTART | SA_SIGINFO });
	signal(SIGPIPE, SIG_IGN);
}

void interrupt_release(void)
{
	set_handlers((struct sigaction){ .sa_handler = SIG_DFL });
}

unsigned interrupt_count(void)
{
	return (unsigned)count;
}

bool interrupt_came_from_terminal(void)
{
	return last_was_typed;
}

bool interrupt_was_ctrl_c(void)
{
	return last_signal == SIGINT;
}
