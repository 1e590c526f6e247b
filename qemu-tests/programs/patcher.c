/* Has the kernel patch its page-fault path argv[1] times over, while a child runs that path on the other CPU.
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096

static void move_to(int cpu)
{
	cpu_set_t set = { 0 };
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void fault(volatile char *page)
{
	*page = 1;
	madvise((void *)page, PAGE, MADV_DONTNEED);
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	move_to(child == 0);
	if (child == 0)
		for (;;)
			fault(page);
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
		                        .size = sizeof(attr),
		                        .config = PERF_COUNT_SW_PAGE_FAULTS };
	int missed = 0;
	for (long left = strtol(argv[argc - 1], NULL, 10); left > 0; left--) {
		int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
		unsigned long long faults = 0;
		fault(page);
		missed += read(counter, &faults, sizeof(faults)) < 0 || !faults;
		close(counter);
	}
	kill(child, SIGKILL);
	printf("%d\n", missed);
}
