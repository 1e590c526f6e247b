/* Two processes that switch to each other all the time. Their stacks differ only in one return address. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__clang__)
#define CALLED __attribute__((noinline, used))
#else
#define CALLED __attribute__((noipa))
#endif

static volatile int sink;

CALLED static void pass(int from, int to, int rounds)
{
	char ball = 0;
	for (int i = 0; i < rounds; i++)
		if (write(to, &ball, 1) != 1 || read(from, &ball, 1) != 1)
			exit(1);
}

CALLED static void as_ping(int from, int to, int rounds)
{
	pass(from, to, rounds);
	sink += 1;
}

CALLED static void as_pong(int from, int to, int rounds)
{
	pass(from, to, rounds);
	sink += 2;
}

int main(int argc, char **argv)
{
	int there[2], back[2], rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	if (pipe(there) || pipe(back))
		return 1;
	pid_t child = fork();
	prctl(PR_SET_NAME, child ? "ping" : "pong");
	if (child)
		as_ping(back[0], there[1], rounds);
	else
		as_pong(there[0], back[1], rounds);
	wait(NULL);
	return 0;
}
