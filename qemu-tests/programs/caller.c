/* System calls whose number, results and callers are known. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "touch_stack.h"

#define CALLED __attribute__((noinline, used))

static volatile long sink;

static CALLED void read_settings(void)
{
	sink = open("/absent/\033[2J \"settings\"", O_RDONLY);
}

static CALLED void ask_parent(void)
{
	sink = syscall(SYS_getppid);
}

static CALLED void rest(void)
{
	sink = nanosleep(&(struct timespec){ .tv_nsec = 50000000 }, NULL);
}

int main(int count, char **arguments)
{
	for (int i = 0; i < 7; i++)
		read_settings();
	if (!fork()) {
		touch_stack();
		for (long i = count > 1 ? strtol(arguments[1], NULL, 10) : 30; i > 0; i--)
			ask_parent();
		_exit(0);
	}
	wait(NULL);
	rest();
	sink = close(-1);
	sink = rename("/absent/old", "/absent/new");
	sink = syscall(999);
	return 0;
}
