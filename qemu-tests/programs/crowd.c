/* Workloads that strain the agent, which must be the parent. A call of getpgid marks a piece of work. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"

#define THREADS 500
#define HOARDED_MAPPINGS 6000
#define HOARDERS 80

static pthread_barrier_t all_started;

static void require(int condition)
{
	if (!condition)
		abort();
}

static void show_agent(void)
{
	char command[128];
	snprintf(command, sizeof(command), "cd /proc/%d && cat status maps && echo ======", getppid());
	require(system(command) == 0);
}

CALLED void work(void)
{
	busy_sink += (unsigned)getpgid(0);
}

static void run_processes(int count)
{
	for (int i = 0; i < count; i++) {
		// NOLINTNEXTLINE(bugprone-unsafe-functions)
		pid_t child = vfork(); /* The same to the agent as fork, and far quicker to emulate. */
		if (!child) {
			work();
			_exit(0);
		}
		require(child > 0 && waitpid(child, NULL, 0) == child);
	}
}

static void *run_thread(void *unused)
{
	pthread_barrier_wait(&all_started);
	work();
	return unused;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_barrier_init(&all_started, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		require(!pthread_create(&threads[i], &small, run_thread, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void come_and_go(void)
{
	run_threads();
	run_processes(500);
	show_agent();
	run_processes(4500);
	show_agent();
}

/*
 * Children that are all alive at once, each with a copy of very many mappings. The last outlives the rest,
 * until `end_file` exists, and prints how much work they all did.
 */
CALLED void hoard(const char *end_file)
{
	size_t page = (size_t)getpagesize();
	char *area = mmap(NULL, 2 * HOARDED_MAPPINGS * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < HOARDED_MAPPINGS; i++)
		require(!mprotect(area + 2 * i * page, page, PROT_READ | PROT_EXEC));
	int gate[2], ready[2];
	char byte = 0;
	require(!pipe(gate) && !pipe(ready));
	for (int i = 1; i <= HOARDERS; i++) {
		if (fork()) {
			require(read(ready[0], &byte, 1) == 1);
			continue;
		}
		close(gate[1]);
		work();
		require(write(ready[1], &byte, 1) == 1 && read(gate[0], &byte, 1) == 0);
		if (i < HOARDERS)
			_exit(0);
		prctl(PR_SET_NAME, "survivor");
		int rounds = 0;
		for (; access(end_file, F_OK) != 0; rounds++) {
			usleep(50000);
			work();
		}
		dprintf(STDOUT_FILENO, "%d\n", HOARDERS + rounds);
		_exit(0);
	}
	close(gate[1]);
	while (wait(NULL) > 0)
		continue;
	show_agent();
}

CALLED void step(int id, unsigned noise_1, unsigned noise_2, unsigned noise_3, unsigned noise_4)
{
	busy_sink += (unsigned)id + noise_1 + noise_2 + noise_3 + noise_4;
}

static void *chatter(void *is_done)
{
	for (int line = 0; line < 1200; line++)
		printf("%099d\n", line);
	fflush(stdout);
	*(_Atomic int *)is_done = 1;
	return NULL;
}

/*
 * Makes calls whose arguments do not compress. After `lead` of them it also prints more than a pipe holds,
 * and the calls go on until that is out. Last, it prints their number.
 */
static void flood(int lead)
{
	_Atomic int is_done = 0, id = 0;
	pthread_t printer;
	for (; !is_done; id++) {
		step(id, (unsigned)random(), (unsigned)random(), (unsigned)random(), (unsigned)random());
		if (id == lead)
			require(!pthread_create(&printer, NULL, chatter, (void *)&is_done));
		if (id % 100 == 0)
			usleep(id < lead ? 1000 : 30000);
	}
	printf("%d\n", id);
}

CALLED void nap(int id)
{
	busy_for_ms(3);
	usleep(30000);
	busy_sink += (unsigned)id;
}

int main(int argc, char **argv)
{
	require(argc >= 2);
	/* Waking another emulated CPU takes a busy host milliseconds. */
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus));
	if (!strcmp(argv[1], "come-and-go"))
		come_and_go();
	else if (!strcmp(argv[1], "hoard"))
		hoard(argv[2]);
	else if (!strcmp(argv[1], "flood"))
		flood((int)strtol(argv[2], NULL, 10));
	else
		for (int id = 0; id < (int)strtol(argv[2], NULL, 10); id++)
			nap(id);
	return 0;
}
