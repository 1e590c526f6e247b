#include "target/assistant/breakpoint_trial.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "arch/agent.h"
#include "common/assistant.h"
#include "common/io.h"

#define TRIAL_LIMIT_MS 5000
#define WORD_SIZED_UNIT 4

void breakpoint_aim(struct perf_event_attr *attr, uint64_t address, unsigned unit)
{
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->bp_type = HW_BREAKPOINT_X;
	attr->bp_addr = address;
	attr->bp_len = agent_kernel.breakpoint_length ?: unit;
	attr->sample_period = 1;
	attr->disabled = 0;
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
}

static volatile unsigned call_count;

__attribute__((aligned(WORD_SIZED_UNIT))) static void count_call(void)
{
	call_count++;
}

/* A pointer to a function may tell its instruction set in the lowest bit. */
static int set_on_self(void (*function)(void))
{
	uintptr_t pointer = (uintptr_t)function;
	struct perf_event_attr attr = { 0 };
	breakpoint_aim(&attr, pointer & ~(uintptr_t)1, pointer & 1 ? 2 : WORD_SIZED_UNIT);
	return perf_open(&attr, 0, -1);
}

/* Reports twice, since the calls may never end. */
static void try_on_self(int report_fd)
{
	void (*volatile function)(void) = count_call;
	struct breakpoint_trial trial = { 0 };
	int fds[MAX_BREAKPOINTS] = { -1 };
	while (trial.count < MAX_BREAKPOINTS && (fds[trial.count] = set_on_self(function)) >= 0)
		trial.count++;
	if (!trial.count)
		trial.refusal = (uint32_t)errno;
	write_all(report_fd, &trial, sizeof(trial));
	if (!trial.count)
		return;
	for (uint32_t i = 1; i < trial.count; i++)
		close(fds[i]);
	for (int i = 0; i < BREAKPOINT_TRIAL_CALLS; i++)
		function();
	uint64_t hits;
	if (read(fds[0], &hits, sizeof(hits)) == sizeof(hits) && call_count == BREAKPOINT_TRIAL_CALLS)
		trial.hits = (uint32_t)MIN_OF(hits, UINT32_MAX);
	write_all(report_fd, &trial, sizeof(trial));
}

struct breakpoint_trial breakpoint_trial_run(void)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (child < 0)
		return (struct breakpoint_trial){ .refusal = (uint32_t)errno };
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_DUMPABLE, 0);
		try_on_self(ends[1]);
		_exit(0);
	}
	close(ends[1]);
	struct breakpoint_trial trial = { .refusal = ETIMEDOUT };
	while (poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, TRIAL_LIMIT_MS) > 0 &&
	       read(ends[0], &trial, sizeof(trial)) > 0)
		continue;
	close(ends[0]);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return trial;
}
