#include "target/record/command.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "common/child.h"
#include "common/io.h"
#include "target/base/signals.h"

enum {
	READ_END,
	WRITE_END
};

void detach_standard_streams(void)
{
	int null = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (null < 0 || dup2(null, fd) < 0)
			close(fd);
	if (null > STDERR_FILENO)
		close(null);
}

struct child_setup {
	enum command_output output;
	int pipes[2][2];
	const char *const *environment;
};

static void set_up_child(void *context)
{
	const struct child_setup *setup = context;
	/* Ignored signals stay so across exec: ours, and those of the ssh that may have started us. */
	static const int signals[] = { SIGPIPE, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ };
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		signal(signals[i], SIG_DFL);
	signals_unblock();
	for (const char *const *setting = setup->environment; !list_is_empty(setting); setting++)
		putenv((char *)*setting);
	if (setup->output == OUTPUT_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (setup->output == OUTPUT_INHERITED || setup->output == OUTPUT_TO_STDERR)
		return;
	setpgid(0, 0);
	detach_standard_streams();
	dup2(setup->pipes[0][WRITE_END], STDOUT_FILENO);
	dup2(setup->pipes[1][WRITE_END], STDERR_FILENO);
}

bool command_prepare(struct launched_command *command, const struct plan *plan, struct error *err)
{
	const char *const *argv = plan->command;
	struct child_setup setup = { command->output, { { -1, -1 }, { -1, -1 } }, plan->environment };
	int(*pipes)[2] = setup.pipes;
	pid_t pid = -1;
	if (command->output == OUTPUT_PIPED && (pipe2(pipes[0], O_CLOEXEC) || pipe2(pipes[1], O_CLOEXEC)))
		error_format_errno(err, "cannot start %s", argv[0]);
	else
		pid = gate_fork(&command->gate, argv, set_up_child, &setup, err);
	for (int i = 0; i < 2; i++) {
		if (pid > 0)
			set_nonblocking(command->output_fds[i] = fd_take(&pipes[i][READ_END]));
		fd_close(&pipes[i][READ_END]);
		fd_close(&pipes[i][WRITE_END]);
	}
	command->pid = MAX_OF(pid, 0);
	return pid > 0;
}

bool command_is_running(struct launched_command *command)
{
	int status;
	if (command->pid && child_has_ended_how(command->pid, &status)) {
		command->pid = 0;
		if (!command->was_stopped)
			command->status = status;
	}
	return command->pid;
}

void command_stop(struct launched_command *command, int signal_number)
{
	if (!command_is_running(command))
		return;
	command->was_stopped = true;
	if (kill(-command->pid, signal_number) != 0)
		kill(command->pid, signal_number);
}

/* Returns whether anything still holds the other end of either pipe. */
static bool discard_output(struct launched_command *command, int timeout_ms)
{
	struct pollfd fds[2] = { { command->output_fds[0], POLLIN, 0 },
		                 { command->output_fds[1], POLLIN, 0 } };
	poll(fds, 2, timeout_ms);
	for (int i = 0; i < 2; i++) {
		char bytes[4096];
		if (fds[i].revents && read(fds[i].fd, bytes, sizeof(bytes)) == 0)
			fd_close(&command->output_fds[i]);
	}
	return command->output_fds[0] >= 0 || command->output_fds[1] >= 0;
}

void command_close(struct launched_command *command)
{
	bool never_ran = gate_is_shut(&command->gate);
	gate_close(&command->gate);
	if (!never_ran && discard_output(command, 0) && fork() == 0) {
		setsid();
		detach_standard_streams();
		signal(SIGTERM, SIG_DFL);
		while (discard_output(command, -1))
			continue;
		_exit(0);
	}
	fd_close(&command->output_fds[0]);
	fd_close(&command->output_fds[1]);
}
