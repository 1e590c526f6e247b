/* crasher HOW [MIB]: four threads, of which one crashes in that way, with that much heap in use. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noinline, used))

struct packet {
	char header[40];
	int length;
};

static volatile long sink;
static volatile int changed = 1;
static sem_t started;
static struct packet *volatile no_packet;
static void (*volatile callback)(void);
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static int never_written[2];
static char *heap;

static CALLED void keep(void *memory)
{
	__asm__ volatile("" : : "r"(memory) : "memory");
}

static CALLED void parse_header(struct packet *packet, int wanted)
{
	volatile int doubled = 2 * wanted;
	packet->length = doubled; /* The null write */
	sink += wanted;
}

static CALLED void call_back(void)
{
	callback();
	sink++;
}

static CALLED void give_up(void)
{
	if (changed)
		abort();
	sink++;
}

static CALLED void check(void)
{
	assert(!changed);
	sink++;
}

static CALLED void descend(int depth) // NOLINT(misc-no-recursion)
{
	char room[200];
	keep(room);
	if (changed)
		descend(depth + 1);
	keep(room);
}

static CALLED void on_signal(int number)
{
	parse_header(no_packet, number);
	sink++;
}

static CALLED void on_fault(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	give_up();
	sink++;
}

static CALLED void be_signalled(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	sink++;
}

static CALLED void catch_on_own_stack(void)
{
	static char stack[65536];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGSEGV,
	          &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK }, NULL);
}

static CALLED void overwrite(volatile char *bytes)
{
	for (int i = 0; i < 160 * changed; i++)
		bytes[i] = 0x40;
}

/* On some CPUs it returns, and its caller does not. */
static CALLED void smash(void)
{
	char name[8];
	overwrite(name);
	keep(name);
}

static CALLED void handle_packet(const char *how)
{
	char secret[32];
	snprintf(secret, sizeof(secret), "%s-card-%d", "hunter2", 4110 + changed);
	keep(secret);
	if (!strcmp(how, "own-stack"))
		catch_on_own_stack();
	if (!strcmp(how, "null") || !strcmp(how, "own-stack"))
		parse_header(no_packet, 21);
	if (!strcmp(how, "bad-call"))
		callback = (void (*)(void))(uintptr_t)never_written;
	if (!strcmp(how, "null-call") || !strcmp(how, "bad-call"))
		call_back();
	if (!strcmp(how, "abort"))
		give_up();
	if (!strcmp(how, "assert"))
		check();
	if (!strcmp(how, "overflow"))
		descend(0);
	if (!strcmp(how, "handler"))
		be_signalled();
	if (!strcmp(how, "smash"))
		smash();
	if (!strcmp(how, "wait"))
		for (puts("ready"), fflush(stdout);;)
			pause();
	keep(secret);
}

static CALLED void *wait_for_lock(void *unused)
{
	sem_post(&started);
	pthread_mutex_lock(&held);
	sink++;
	return unused;
}

static CALLED void *wait_for_input(void *unused)
{
	char byte;
	sem_post(&started);
	sink = read(never_written[0], &byte, 1);
	return unused;
}

static CALLED void *rest(void *unused)
{
	sem_post(&started);
	sink = sleep(1000);
	return unused;
}

static void start_threads(void)
{
	void *(*const jobs[])(void *) = { wait_for_lock, wait_for_input, rest };
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 131072);
	pthread_mutex_lock(&held);
	sem_init(&started, 0, 0);
	sink = pipe(never_written);
	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, &small, jobs[i], NULL);
		sem_wait(&started);
	}
	usleep(50000);
}

static void tell_time(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("now at %lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
	fflush(stdout);
}

int main(int count, char **arguments)
{
	sink = 7;
	if (count > 2) {
		size_t size = strtoul(arguments[2], NULL, 10) << 20;
		heap = malloc(size);
		keep(heap ? memset(heap, 1, size) : NULL);
	}
	if (!strcmp(arguments[1], "at-once"))
		parse_header(no_packet, 0);
	start_threads();
	if (count > 2)
		tell_time();
	handle_packet(arguments[1]);
	sink++;
	return 0;
}
