/* Ways to weigh on a board. Each mode that takes a FILE goes on until that exists. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "busy.h"

#define REALTIME_PRIORITY 30

CALLED void work_until(const char *file)
{
	while (access(file, F_OK) != 0)
		busy_for_ms(20);
}

CALLED void tick(void)
{
	usleep(100000);
	busy_sink++;
}

static void *stay_idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void start_idle_threads(int count)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 * 1024);
	for (pthread_t thread; count > 0; count--)
		if (pthread_create(&thread, &attributes, stay_idle, NULL) != 0)
			exit(3);
	puts("threads started");
	fflush(stdout);
}

static int realtime_ms;

static void *hold_cpu(void *cpu)
{
	cpu_set_t only = { 0 };
	CPU_SET((size_t)cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) != 0 ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ REALTIME_PRIORITY }) != 0)
		exit(3);
	busy_for_ms(realtime_ms);
	return NULL;
}

static void hold_every_cpu(void)
{
	pthread_t threads[8];
	long count = sysconf(_SC_NPROCESSORS_ONLN);
	for (long cpu = 0; cpu < count; cpu++)
		pthread_create(&threads[cpu], NULL, hold_cpu, (void *)cpu);
	for (long cpu = 0; cpu < count; cpu++)
		pthread_join(threads[cpu], NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";
	if (!strcmp(mode, "work")) { /* FILE */
		work_until(argv[2]);
	} else if (!strcmp(mode, "tick")) { /* FILE */
		while (access(argv[2], F_OK) != 0)
			tick();
	} else if (!strcmp(mode, "threads")) { /* COUNT FILE */
		start_idle_threads((int)strtol(argv[2], NULL, 10));
		work_until(argv[3]);
	} else if (!strcmp(mode, "realtime")) { /* MS */
		realtime_ms = (int)strtol(argv[2], NULL, 10);
		hold_every_cpu();
	} else {
		return 2;
	}
	puts("done");
	return 0;
}
