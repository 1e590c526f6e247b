#include "target/perf/perf_call.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#define MAX_PMU_TYPE 64

int perf_open(struct perf_event_attr *attr, int tid, int cpu)
{
	attr->size = sizeof(*attr);
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_on_any_pmu(const struct perf_event_attr *attr, int tid, int cpu)
{
	struct perf_event_attr tried = *attr;
	int fd = perf_open(&tried, tid, cpu), refusal = errno;
	if (fd >= 0 || refusal != ENOENT || !is_hardware_type(attr->type))
		return fd;
	/* From Linux 5.13 the upper half of config may name a PMU. Any but this CPU's own refuses. */
	for (uint64_t pmu = PERF_TYPE_RAW; fd < 0 && pmu < MAX_PMU_TYPE; pmu++) {
		tried.config = attr->config | pmu << CONFIG_SHIFT_OF_PMU;
		fd = perf_open(&tried, tid, cpu);
	}
	errno = refusal;
	return fd;
}

/* ioctl's request is an int in musl and a long in glibc. */
bool perf_control(int fd, unsigned request, uintptr_t argument)
{
	return syscall(SYS_ioctl, fd, (unsigned long)request, argument) == 0;
}
