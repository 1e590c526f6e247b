#include "host/board/local_command.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "common/child.h"
#include "common/io.h"
#include "common/link.h"
#include "host/base/alloc.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/base/signal_settings.h"

/* Of /proc/PID/stat. */
#define FLAGS_AFTER_NAME 7
#define PF_EXITING 4

struct local_setup {
	const struct plan *plan;
	int stdout_fd;
};

static void set_up_child(void *context)
{
	const struct local_setup *setup = context;
	signal_settings_for_command();
	dup2(setup->stdout_fd, STDOUT_FILENO);
	for (const char **setting = setup->plan->environment; !list_is_empty(setting); setting++)
		putenv((char *)*setting);
}

bool local_command_prepare(struct local_command *command, const struct plan *plan, int stdout_fd,
                           struct error *err)
{
	const char *const *argv = plan->command;
	pid_t pid =
		gate_fork(&command->gate, argv, set_up_child, &(struct local_setup){ plan, stdout_fd }, err);
	command->name = argv[0];
	command->pid = MAX_OF(pid, 0);
	return pid > 0;
}

bool local_command_is_running(struct local_command *command)
{
	int status;
	if (command->pid && child_has_ended_how(command->pid, &status)) {
		command->pid = 0;
		command->status = status;
		if (interrupt_count() || command->was_stopped)
			command->status = 0;
	}
	return command->pid;
}

/* It shares our process group, for the terminal's sake, so the group as a whole cannot be signalled. */
static void signal_family(pid_t pid, int number)
{
	AUTO_FREE char *path = must_asprintf("/proc/%d/task/%d/children", pid, pid);
	AUTO_BUFFER struct buffer children = { 0 };
	read_file(path, MIB, &children);
	kill(pid, number);
	const char *next = buffer_text(&children);
	char *end;
	for (pid_t child; (child = (pid_t)strtol(next, &end, 10)) > 0; next = end)
		if (getpgid(child) == getpgrp())
			signal_family(child, number);
}

/* A task's events end, and so the recording does, a moment before the task can be waited for. */
static bool is_exiting(pid_t pid)
{
	AUTO_FREE char *path = must_asprintf("/proc/%d/stat", pid);
	AUTO_BUFFER struct buffer stat = { 0 };
	const char *field = read_file(path, MIB, &stat) ? strrchr(buffer_text(&stat), ')') : NULL;
	bool is_zombie = field && field[1] && field[2] == 'Z'; /* Its other threads may run on. */
	for (int i = 0; field && i < FLAGS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	return field && !is_zombie && strtoul(field, NULL, 10) & PF_EXITING;
}

/* Until the deadline, or one more interrupt. */
static bool wait_for_end(struct local_command *command, uint64_t deadline, unsigned interrupts)
{
	while (local_command_is_running(command) && monotonic_ns() < deadline &&
	       interrupt_count() == interrupts)
		poll(NULL, 0, 5);
	return !command->pid;
}

void local_command_end(struct local_command *command)
{
	gate_close(&command->gate);
	unsigned interrupts = interrupt_count();
	if (wait_for_end(command, is_exiting(command->pid) ? UINT64_MAX : 0, interrupts))
		return;
	command->was_stopped = true;
	if (!interrupt_came_from_terminal() || getpgid(command->pid) != getpgrp())
		signal_family(command->pid, interrupt_was_ctrl_c() ? SIGINT : SIGTERM);
	/* One that may be reading the terminal would fight the shell for it. */
	if (!wait_for_end(command, monotonic_ns() + COMMAND_GRACE, interrupts) && isatty(STDIN_FILENO)) {
		message_note("xanalyze: the recording has ended; waiting for %s, or for Ctrl-C",
		             command->name);
		wait_for_end(command, UINT64_MAX, interrupts);
	}
	if (command->pid)
		message_note("xanalyze: the command, pid %d, is still running after the signal",
		             command->pid);
	command->pid = 0;
}
