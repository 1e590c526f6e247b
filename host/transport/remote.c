#include "host/transport/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/child.h"
#include "common/io.h"
#include "common/link.h"
#include "host/base/interrupt.h"
#include "host/base/signal_settings.h"

#define MAX_ERRORS_SIZE (4 * KIB)
#define MAX_OUTPUT_SIZE MIB
#define CANNOT_EXECUTE 127

static _Noreturn void run_helper(struct helper helper, int pipes[3][2])
{
	signal_settings_for_helper();
	/* The agent catches Ctrl-C although it is ignored, and so does OpenSSH when it shares a connection.
	 */
	if (!helper.needs_terminal)
		setpgid(0, 0);
	dup2(pipes[0][0], STDIN_FILENO);
	dup2(pipes[1][1], STDOUT_FILENO);
	dup2(pipes[2][1], STDERR_FILENO);
	execvp(helper.argv[0], (char *const *)helper.argv);
	dprintf(STDERR_FILENO, "cannot run %s: %s; %s\n", helper.argv[0], strerror(errno), helper.if_missing);
	_exit(CANNOT_EXECUTE);
}

bool remote_spawn(struct helper helper, struct remote *remote, struct error *err)
{
	*remote = NO_REMOTE;
	int pipes[3][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 } };
	bool has_pipes =
		!pipe2(pipes[0], O_CLOEXEC) && !pipe2(pipes[1], O_CLOEXEC) && !pipe2(pipes[2], O_CLOEXEC);
	pid_t pid = has_pipes ? fork() : -1;
	if (pid == 0)
		run_helper(helper, pipes);
	if (pid < 0) {
		error_format_errno(err, "cannot start %s", helper.argv[0]);
	} else {
		remote->pid = pid;
		set_nonblocking(remote->to_stdin = fd_take(&pipes[0][1]));
		set_nonblocking(remote->from_stdout = fd_take(&pipes[1][0]));
		set_nonblocking(remote->from_stderr = fd_take(&pipes[2][0]));
	}
	for (int i = 0; i < 6; i++)
		fd_close(&pipes[i / 2][i % 2]);
	return pid > 0;
}

void remote_collect_errors(struct remote *remote)
{
	if (remote->from_stderr >= 0 && !link_receive(remote->from_stderr, &remote->errors))
		fd_close(&remote->from_stderr);
	if (remote->errors.size > MAX_ERRORS_SIZE)
		buffer_consume(&remote->errors, remote->errors.size - MAX_ERRORS_SIZE);
}

static bool has_ended(struct remote *remote)
{
	if (remote->pid)
		return child_has_ended(remote->pid, &remote->status);
	uint8_t status = CANNOT_EXECUTE; /* One that never started gives no byte. */
	if (read(remote->from_status, &status, 1) < 0)
		return false;
	remote->status = status;
	return true;
}

static bool wait_until(struct remote *remote, uint64_t deadline)
{
	/* Not for the end of its output: a shared connection's master may hold that open. */
	while (!has_ended(remote)) {
		if (monotonic_ns() >= deadline)
			return false;
		AUTO_BUFFER struct buffer unwanted = { 0 };
		if (remote->from_stdout >= 0 && !link_receive(remote->from_stdout, &unwanted))
			fd_close(&remote->from_stdout);
		remote_collect_errors(remote);
		poll(NULL, 0, unwanted.size ? 0 : 2);
	}
	return true;
}

void remote_end(struct remote *remote, uint64_t patience)
{
	fd_close(&remote->to_stdin);
	if (remote->from_status >= 0)
		wait_until(remote, monotonic_ns() + patience);
	fd_close(&remote->from_status);
	if (remote->pid && !wait_until(remote, monotonic_ns() + patience)) {
		kill(remote->pid, SIGTERM);
		if (!wait_until(remote, monotonic_ns() + NS_PER_S)) {
			kill(remote->pid, SIGKILL);
			wait_until(remote, UINT64_MAX);
		}
	}
	remote->pid = 0;
	remote_collect_errors(remote);
	fd_close(&remote->from_stdout);
	fd_close(&remote->from_stderr);
}

void remote_free(struct remote *remote)
{
	remote_end(remote, 0);
	buffer_free(&remote->errors);
}

const char *remote_last_error(struct remote *remote)
{
	struct buffer *errors = &remote->errors;
	while (errors->size && strchr("\r\n. ", errors->data[errors->size - 1]))
		errors->size--;
	const char *text = buffer_text(errors), *newline = strrchr(text, '\n');
	return newline ? newline + 1 : text;
}

/* No deadline: ssh may be waiting for a password, and each transport's own limits cover a dead link. */
bool remote_exchange(struct remote *remote, struct buffer *unsent, struct buffer *output)
{
	if (remote->to_stdin >= 0 && (!link_send(remote->to_stdin, unsent) || !unsent->size))
		fd_close(&remote->to_stdin);
	struct pollfd fds[] = {
		{ .fd = remote->from_stdout, .events = POLLIN },
		{ .fd = remote->from_stderr, .events = POLLIN },
		{ .fd = remote->to_stdin, .events = POLLOUT },
	};
	poll(fds, ARRAY_LEN(fds), 200);
	if (!link_receive(remote->from_stdout, output))
		fd_close(&remote->from_stdout);
	remote_collect_errors(remote);
	return remote->from_stdout >= 0 && !interrupt_count() && output->size < MAX_OUTPUT_SIZE;
}

bool remote_finish(struct remote *remote, struct error *err)
{
	remote_end(remote, interrupt_count() ? 0 : 10 * NS_PER_S);
	return !interrupt_count() || error_set(err, "interrupted");
}

bool remote_run_to_end(struct remote *remote, const void *input, size_t input_size, struct buffer *output,
                       struct error *err)
{
	AUTO_BUFFER struct buffer unsent = { 0 };
	buffer_bytes(&unsent, input, input_size);
	while (remote_exchange(remote, &unsent, output))
		continue;
	return remote_finish(remote, err);
}
