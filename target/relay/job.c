#include "target/relay/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/relay.h"

#define CANNOT_EXECUTE 127
#define SIGNALLED 128

static _Noreturn void run_shell(const char *command, int pipes[3][2])
{
	/* As under an SSH server, it has no terminal, and ignores nothing. */
	setsid();
	static const uint8_t ignored[] = { SIGINT, SIGQUIT, SIGTSTP };
	for (size_t i = 0; i < ARRAY_LEN(ignored); i++)
		signal(ignored[i], SIG_DFL);
	for (int fd = 0; fd < 3; fd++)
		dup2(pipes[fd][fd != STDIN_FILENO], fd);
	char *const argv[] = { "sh", "-c", (char *)command, NULL };
	execv("/bin/sh", argv);
	execv("/system/bin/sh", argv);
	_exit(CANNOT_EXECUTE);
}

void relay_job_start(struct relay_job *job, const char *command)
{
	int pipes[3][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 } };
	bool has_pipes = true;
	for (int fd = 0; fd < 3; fd++)
		has_pipes = has_pipes && pipe2(pipes[fd], O_CLOEXEC) == 0;
	pid_t pid = has_pipes ? fork() : -1;
	if (pid == 0)
		run_shell(command, pipes);
	for (int fd = 0; fd < 3; fd++) {
		fd_close(&pipes[fd][fd != STDIN_FILENO]);
		fcntl(pipes[fd][fd == STDIN_FILENO], F_SETFL, O_NONBLOCK);
	}
	*job = (struct relay_job){ .is_open = true,
		                   .pid = MAX_OF(pid, 0),
		                   .status = CANNOT_EXECUTE,
		                   .input = pipes[0][1],
		                   .outputs = { pipes[1][0], pipes[2][0] } };
}

void relay_job_abandon(struct relay_job *job)
{
	if (job->pid)
		kill(job->pid, SIGTERM);
	job->pid = 0;
	job->status = SIGNALLED + SIGTERM;
	fd_close(&job->input);
	fd_close(&job->outputs[0]);
	fd_close(&job->outputs[1]);
}

/* Abandoned ones are collected too. */
static void collect_children(struct relay_job *job)
{
	int status;
	for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (ended != job->pid)
			continue;
		job->pid = 0;
		job->status =
			(uint8_t)(WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status));
	}
}

void relay_job_report(struct relay_job *job, struct channel *channel)
{
	collect_children(job);
	for (int i = 0; i < 2; i++) {
		while (job->outputs[i] >= 0 && channel_has_room(channel)) {
			uint8_t bytes[PACKET_MAX_DATA];
			ssize_t size = read(job->outputs[i], bytes, sizeof(bytes));
			if (size > 0)
				channel_put(channel, (uint8_t)(RELAY_STDOUT + i), bytes, (size_t)size);
			else if (size < 0 && errno == EAGAIN && job->pid)
				break;
			else /* A daemon that the command has left may hold the pipe for ever. */
				fd_close(&job->outputs[i]);
		}
	}
	/* With room left, both pipes have been read to their ends. */
	if (job->is_open && !job->pid && channel_has_room(channel)) {
		channel_put(channel, RELAY_EXIT, &job->status, 1);
		fd_close(&job->input);
		job->is_open = false;
	}
}
