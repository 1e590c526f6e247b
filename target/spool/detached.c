#include "target/spool/detached.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/child.h"
#include "common/io.h"
#include "target/base/notice.h"
#include "target/base/signals.h"

bool detached_fork(struct detached *detached, struct error *err)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (child < 0)
		return error_errno(err, "cannot leave the agent running");
	close(ends[child ? 1 : 0]);
	if (!child) {
		setsid();
		detached->parent_fd = ends[1];
		return true;
	}
	char has_started;
	_exit(read(ends[0], &has_started, 1) == 1 ? 0 : child_wait(child));
}

bool detached_start(struct detached *detached, struct error *err)
{
	const struct plan *plan = detached->plan;
	detached->command = NO_COMMAND;
	if (detached->parent_fd)
		detached->command.output = OUTPUT_DISCARDED;
	else if (!strcmp(plan->output_path, "-"))
		detached->command.output = OUTPUT_TO_STDERR;
	else
		detached->command.output = OUTPUT_INHERITED;
	if (spool_open(&detached->spool, plan->output_path, plan->ring_size, err) &&
	    recorder_start(plan, &detached->command, spool_sink(&detached->spool), &detached->recorder,
	                   err)) {
		if (!detached->spool.has_failed)
			return true;
		recorder_finish(detached->recorder, err);
		command_stop(&detached->command, SIGTERM);
		error_format(err, ERROR_FAILED, "nothing can be recorded to %s", plan->output_path);
	}
	command_close(&detached->command);
	spool_close(&detached->spool);
	return false;
}

static void log_notice(void *context, const char *text)
{
	struct detached *detached = context;
	size_t size = text ? strlen(text) : 0;
	if (!text || detached->log_size + size >= MAX_LOG_SIZE)
		return;
	detached->log_size += size + 1;
	write_all(detached->log_fd, text, size);
	write_all(detached->log_fd, "\n", 1);
}

void detached_leave_parent(struct detached *detached)
{
	char log[PATH_MAX];
	snprintf(log, sizeof(log), "%s" LOG_SUFFIX, detached->plan->output_path);
	detached->log_fd = open(log, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	notice_set_sink(log_notice, detached);
	detach_standard_streams();
	write_all(detached->parent_fd, "", 1);
	close(detached->parent_fd);
}

static int end_command(struct launched_command *command)
{
	command_stop(command, signals_stop_request() == SIGINT ? SIGINT : SIGTERM);
	uint64_t deadline = monotonic_ns() + COMMAND_GRACE;
	while (command_is_running(command) && monotonic_ns() < deadline)
		poll(NULL, 0, RECORDER_WORK_INTERVAL_MS);
	command_close(command);
	return command->status;
}

int detached_run(struct detached *detached)
{
	struct spool *spool = &detached->spool;
	for (bool goes_on = true; goes_on && !signals_stop_request() && !spool->has_ended;) {
		struct pollfd fds[MAX_AWAITED_FDS];
		int timeout_ms = recorder_timeout_ms(detached->recorder);
		signals_poll(fds, recorder_poll_fds(detached->recorder, fds, ARRAY_LEN(fds)),
		             spool_awaits_sync(spool) ? MIN_OF(timeout_ms, RECORDER_WORK_INTERVAL_MS)
		                                      : timeout_ms);
		uint64_t now = monotonic_ns();
		bool wants_snapshot = signals_take_snapshot_request();
		goes_on = recorder_work(detached->recorder);
		if (wants_snapshot)
			spool_snapshot(spool, now);
		spool_tend(spool);
	}
	bool ended_early = spool->has_ended;
	struct error err;
	if (!recorder_finish(detached->recorder, &err)) {
		notice("%s", err.text);
		ended_early = true;
	}
	int status = end_command(&detached->command);
	spool_close(spool);
	return ended_early || spool->has_failed ? 1 : status;
}
