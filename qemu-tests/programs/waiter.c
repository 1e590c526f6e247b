/* Waits in the way that its first argument names. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"
#include "touch_stack.h"

CALLED void compute(int ms)
{
	busy_for_ms(ms);
}

CALLED void rest(long long us)
{
	if (us > 0)
		usleep((useconds_t)us);
	busy_sink++;
}

/* By its own clock, and on after a late last waking, so that the split holds however busy the host is. */
static void split(void)
{
	long long computed = 0, rested = 0;
	for (int i = 0; i < 20 || computed * 100 < (computed + rested) * 29; i++) {
		long long start = now_us();
		compute(30);
		long long middle = now_us();
		computed += middle - start;
		rest(computed * 7 / 3 - rested);
		rested += now_us() - middle;
	}
	printf("%lld %lld %lld\n", computed, rested, (long long)clock() * 1000000 / CLOCKS_PER_SEC);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ping[2], pong[2];
static _Atomic int about_to_wait;

CALLED void *take_lock(void *unused)
{
	prctl(PR_SET_NAME, "locker");
	about_to_wait++;
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	busy_sink++;
	return unused;
}

CALLED void *read_pipe(void *unused)
{
	char byte;
	prctl(PR_SET_NAME, "reader");
	about_to_wait++;
	busy_sink += (unsigned)read(ping[0], &byte, 1);
	return unused;
}

CALLED void *poll_pipe(void *unused)
{
	prctl(PR_SET_NAME, "poller");
	busy_sink += (unsigned)poll(&(struct pollfd){ .fd = pong[0], .events = POLLIN }, 1, 300);
	return unused;
}

CALLED void *rival(void *unused)
{
	prctl(PR_SET_NAME, "rival");
	compute(400);
	busy_sink++;
	return unused;
}

CALLED void await_child(void)
{
	if (fork() == 0) {
		touch_stack();
		rest(400000);
		_exit(0);
	}
	busy_sink += (unsigned)wait(NULL);
}

/* Three rivals share two CPUs, and two lockers queue behind the first thread. */
static void wait_in_every_way(void)
{
	void *(*const jobs[])(void *) = { take_lock, take_lock, read_pipe, poll_pipe, rival, rival, rival };
	pthread_t threads[sizeof(jobs) / sizeof(*jobs)];
	await_child();
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		pthread_create(&threads[i], NULL, jobs[i], NULL);
	while (about_to_wait < 3)
		usleep(20000);
	rest(1000000);
	pthread_mutex_unlock(&lock);
	busy_sink += (unsigned)write(ping[1], "", 1);
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		pthread_join(threads[i], NULL);
}

static void *echo(void *unused)
{
	for (char byte; read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1;)
		continue;
	return unused;
}

/* Sending files to the host takes some of the CPU, so it may need longer to catch up: at most ten times. */
static int is_done(long long us, int ms, long long rounds, int round_us)
{
	return us >= ms * 1000LL && (us <= (rounds + 10) * round_us || us >= ms * 10000LL);
}

static void ping_pong(int ms, int least_rounds, int round_us)
{
	pthread_t thread;
	pthread_create(&thread, NULL, echo, NULL);
	long long start = now_us(), us = 0, rounds = 0;
	for (char byte = 0; rounds < least_rounds || !is_done(us, ms, rounds, round_us); rounds++) {
		if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
			exit(1);
		do
			us = now_us() - start;
		while (us < rounds * round_us);
	}
	close(ping[1]);
	pthread_join(thread, NULL);
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld %lld\n", usage.ru_nvcsw + usage.ru_nivcsw, us);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (pipe(ping) || pipe(pong))
		return 1;
	if (!strcmp(mode, "split"))
		split();
	else if (!strcmp(mode, "kinds"))
		wait_in_every_way();
	else if (!strcmp(mode, "switch") && argc > 2)
		ping_pong((int)strtol(argv[2], NULL, 10), 0, 190); /* Two switches a round. */
	else if (!strcmp(mode, "count") && argc > 2)
		ping_pong(0, (int)strtol(argv[2], NULL, 10), 0);
	return 0;
}
