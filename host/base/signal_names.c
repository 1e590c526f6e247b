#include "host/base/signal_names.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

struct human_text signal_name(uint64_t number)
{
	static const char *const names[] = { NULL,    "HUP",  "INT",    "QUIT", "ILL",  "TRAP",   "ABRT",
		                             "BUS",   "FPE",  "KILL",   "USR1", "SEGV", "USR2",   "PIPE",
		                             "ALRM",  "TERM", "STKFLT", "CHLD", "CONT", "STOP",   "TSTP",
		                             "TTIN",  "TTOU", "URG",    "XCPU", "XFSZ", "VTALRM", "PROF",
		                             "WINCH", "IO",   "PWR",    "SYS" };
	struct human_text name;
	if (number && number < ARRAY_LEN(names))
		snprintf(name.text, sizeof(name.text), "SIG%s", names[number]);
	else
		snprintf(name.text, sizeof(name.text), "SIG%" PRIu64, number);
	return name;
}

bool signal_is_crash(uint64_t number)
{
	return (number >= SIGQUIT && number <= SIGFPE) || number == SIGSEGV || number == SIGXCPU ||
	       number == SIGXFSZ || number == SIGSYS;
}
