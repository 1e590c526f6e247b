/* hung HOW: threads that wait in known ways. It prints "ready" once they do. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLED __attribute__((noinline, used))

static volatile long sink;
static pthread_mutex_t locks[2];
static pthread_barrier_t both_locked;
static volatile long rounds, failures;

static CALLED void transfer(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_locked);
	/* If both ask at once for a mutex that inherits priority, the kernel may refuse both. */
	if (first > second)
		usleep(100000);
	pthread_mutex_lock(second); /* The second lock */
	sink++;
}

static CALLED void *debit(void *unused)
{
	prctl(PR_SET_NAME, "debit");
	transfer(&locks[0], &locks[1]);
	sink++;
	return unused;
}

static CALLED void *credit(void *unused)
{
	prctl(PR_SET_NAME, "credit");
	transfer(&locks[1], &locks[0]);
	sink++;
	return unused;
}

static CALLED void *idle(void *unused)
{
	prctl(PR_SET_NAME, "idle");
	sink = pause();
	return unused;
}

static CALLED void *spin(void *unused)
{
	prctl(PR_SET_NAME, "spin");
	while (rounds >= 0)
		sink++;
	return unused;
}

static CALLED void *poll_events(void *unused)
{
	struct epoll_event event;
	prctl(PR_SET_NAME, "poller");
	failures += epoll_wait(epoll_create1(0), &event, 1, 1000000) != 0;
	abort();
	return unused;
}

/* Each waits for the other all the time, but never both at once. */
static CALLED void *contend(void *unused)
{
	while (rounds >= 0) {
		pthread_mutex_lock(&locks[0]);
		usleep(200);
		pthread_mutex_unlock(&locks[0]);
		usleep(1);
	}
	return unused;
}

static volatile pid_t taker;

/* It takes the mutex ahead of whoever has just let it go on. */
static CALLED void *take(void *unused)
{
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 99 });
	taker = gettid();
	pthread_mutex_lock(&locks[0]);
	pause();
	return unused;
}

/* Unlocks once the taker is being looked at. */
static void hand_over(void)
{
	char path[64], status[4096] = "";
	snprintf(path, sizeof(path), "/proc/self/task/%d/status", taker);
	int fd = open(path, O_RDONLY);
	while (pread(fd, status, sizeof(status) - 1, 0) > 0 && strstr(status, "TracerPid:\t0"))
		continue;
	pthread_mutex_unlock(&locks[0]);
}

static void expect(long result, int error, const char *call)
{
	if (error ? result >= 0 || errno != error : result != 0) {
		printf("%s gave %ld, %s\n", call, result, strerror(errno));
		fflush(stdout);
	}
}

/* A stop makes each of these fail with EINTR. */
static CALLED void *cycle(void *unused)
{
	int events = epoll_create1(0), pair[2];
	struct epoll_event event;
	sigset_t none_comes;
	char byte;
	sigemptyset(&none_comes);
	sigaddset(&none_comes, SIGUSR2);
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_usec = 1000 },
	           sizeof(struct timeval));
	for (; rounds >= 0; rounds++) {
		expect(epoll_wait(events, &event, 1, 1), 0, "epoll_wait");
		expect(sigtimedwait(&none_comes, NULL, &(struct timespec){ .tv_nsec = 100000 }), EAGAIN,
		       "sigtimedwait");
		expect(recv(pair[0], &byte, 1, 0), EAGAIN, "recv");
		for (long i = 0; i < rounds % 7 * 400000; i++)
			sink++;
	}
	return unused;
}

/* Only a fatal signal ends the wait for a child of vfork. */
static CALLED void *wait_deeply(void *unused)
{
	prctl(PR_SET_NAME, "deep");
	if (!vfork()) {  // NOLINT(clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions)
		pause(); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
	sink++;
	return unused;
}

static CALLED void *leave_locked(void *unused)
{
	pthread_mutex_lock(&locks[0]);
	return unused;
}

static pthread_t start(void *(*job)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, job, NULL);
	return thread;
}

static void say_ready(void)
{
	usleep(300000);
	puts("ready");
	fflush(stdout);
}

static void be_debugged(void)
{
	pid_t child = fork();
	if (!child) {
		prctl(PR_SET_NAME, "debugged");
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		sink = pause();
	}
}

int main(int count, char **arguments)
{
	const char *how = arguments[1];
	pthread_mutexattr_t kind;
	pthread_mutexattr_init(&kind);
	if (count > 2 && !strcmp(arguments[2], "inherit"))
		pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
	else if (count > 2)
		pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
	for (int i = 0; i < 2; i++)
		pthread_mutex_init(&locks[i], &kind);
	pthread_barrier_init(&both_locked, NULL, 2);
	pthread_t last = 0;
	if (!strcmp(how, "deadlock")) {
		start(idle), start(idle), start(spin), start(poll_events), start(debit);
		last = start(credit);
	} else if (!strcmp(how, "contend")) {
		start(contend);
		last = start(contend);
	} else if (!strcmp(how, "hand-over")) {
		pthread_mutex_lock(&locks[0]);
		last = start(take);
		while (!taker)
			usleep(1000);
		say_ready();
		hand_over();
	} else if (!strcmp(how, "abandoned")) {
		pthread_join(start(leave_locked), NULL);
		say_ready();
		pthread_mutex_lock(&locks[0]);
	} else if (!strcmp(how, "debugged")) {
		be_debugged();
		last = start(idle);
	} else {
		last = start(!strcmp(how, "cycle") ? cycle : wait_deeply);
	}
	say_ready();
	pthread_join(last, NULL);
	return 0;
}
