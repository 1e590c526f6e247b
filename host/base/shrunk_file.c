#include "host/base/shrunk_file.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "common/lines.h"
#include "host/base/message.h"

/* The mapping may be libdw's own, so the kernel is asked whose it is. */
static bool exit_if_file_holds(void *address, char *line)
{
	uint64_t start = take_hex(&line), end = take_hex(&line);
	const char *path = strchr(line, '/');
	if ((uintptr_t)address < start || (uintptr_t)address >= end || !path)
		return true;
	message_error("%s was cut short while it was being read.\nTry again once it is whole.", path);
	/* Unlike exit, this does not write out a part of a result. */
	_exit(EXIT_FAILURE);
}

static void take_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == BUS_ADRERR)
		take_lines(open("/proc/self/maps", O_RDONLY | O_CLOEXEC), exit_if_file_holds, info->si_addr);
	raise(number);
}

void exit_if_mapped_file_shrinks(void)
{
	const struct sigaction action = { .sa_sigaction = take_bus_error,
		                          .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND) };
	sigaction(SIGBUS, &action, NULL);
}
