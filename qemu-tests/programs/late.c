/* A periodic task on CPU 0, and the ways to make its cycles late. The first argument names one. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "busy.h"
#include "touch_stack.h"

#define CALIBRATION_ROUNDS 100000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t cycle_has_begun, lock_is_held, lock_is_wanted;
static long long rounds_per_ms;
static int fd;

static void check(int is_ok, const char *what)
{
	if (!is_ok) {
		perror(what);
		exit(1);
	}
}

static void become(const char *name, int priority)
{
	cpu_set_t first;
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	prctl(PR_SET_NAME, name);
	check(!sched_setaffinity(0, sizeof(first), &first), "affinity");
	check(!sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){ priority }),
	      "priority");
}

/* A fixed amount of work, which takes longer if the CPU is taken away. */
static CALLED void work(long long rounds)
{
	for (long long round = 0; round < rounds; round++)
		busy_sink += (unsigned)round;
}

static void calibrate(void)
{
	for (int i = 0; i < 20; i++) {
		long long start = now_us();
		work(CALIBRATION_ROUNDS);
		long long rate = CALIBRATION_ROUNDS * 1000LL / (now_us() - start + 1);
		rounds_per_ms = rate > rounds_per_ms ? rate : rounds_per_ms;
	}
}

static CALLED void burn(void)
{
	busy_for_ms(80);
}

static CALLED void compute(void)
{
	work(10 * rounds_per_ms);
}

static void *hold_lock(void *unused)
{
	become("logger", 10);
	while (!sem_wait(&cycle_has_begun)) {
		pthread_mutex_lock(&lock);
		sem_post(&lock_is_held);
		work(rounds_per_ms);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static void *come_between(void *unused)
{
	become("encoder", 20);
	while (!sem_wait(&lock_is_wanted))
		burn();
	return unused;
}

static CALLED void take_lock(void)
{
	sem_post(&cycle_has_begun);
	sem_wait(&lock_is_held);
	sem_post(&lock_is_wanted);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static CALLED void save_state(void)
{
	check(write(fd, "state", 5) == 5 && !fsync(fd), "save");
}

static CALLED void ask_server(void)
{
	char byte = 0;
	check(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1, "ask");
}

static CALLED void look_up_answer(void)
{
	busy_for_ms(60);
}

static void start_server(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	check(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
	              !getsockname(listener, (struct sockaddr *)&address, &size),
	      "listen");
	if (!fork()) {
		touch_stack();
		prctl(PR_SET_NAME, "server");
		int client = accept(listener, NULL, NULL);
		for (char byte; read(client, &byte, 1) == 1;) {
			look_up_answer();
			check(write(client, &byte, 1) == 1, "answer");
		}
		exit(0);
	}
	fd = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(fd, (struct sockaddr *)&address, size), "connect");
}

static void (*step)(void) = compute;

CALLED void cycle(void);
CALLED void cycle(void)
{
	step();
	busy_sink++;
}

static void prepare(const char *way, const char *path)
{
	pthread_t thread;
	if (!strcmp(way, "inversion")) {
		pthread_create(&thread, NULL, hold_lock, NULL);
		pthread_create(&thread, NULL, come_between, NULL);
		step = take_lock;
	} else if (!strcmp(way, "fsync")) {
		fd = open(path, O_WRONLY | O_CREAT, 0600);
		step = save_state;
	} else if (!strcmp(way, "loopback")) {
		start_server();
		step = ask_server;
	}
	int is_weak = !strcmp(way, "weak");
	become("control", is_weak ? 0 : 30);
	setpriority(PRIO_PROCESS, 0, is_weak ? 10 : 0);
}

int main(int count, char **arguments)
{
	check(count > 1, "no way was named");
	if (!strcmp(arguments[1], "rival")) {
		become("motord", 50);
		/* With one pause, it could fall into step with the cycles and never meet one. */
		for (unsigned round = 0;; usleep(45000 + round++ % 7 * 5000))
			burn();
	}
	calibrate();
	prepare(arguments[1], arguments[2]);
	puts("ready");
	fflush(stdout);
	for (;; usleep(10000))
		cycle();
}
