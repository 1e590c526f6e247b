#include "target/assistant/held_command.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* Each call stops twice. A loader makes about ten for each library. */
#define MAX_STOPS 4000
#define STOP_AT_SYSTEM_CALL (SIGTRAP | 0x80)
#define STOP_AT_EXEC (SIGTRAP | PTRACE_EVENT_EXEC << 8)

/* With these options no stop is a signal, so the command is unharmed even if we are killed. */
bool held_command_take(struct held_command *command, pid_t pid)
{
	/* Under any other tracer, a set-user-ID program would run without its rights. */
	if (geteuid() != 0 ||
	    ptrace(PTRACE_SEIZE, pid, 0L, (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)) != 0)
		return false;
	*command = (struct held_command){ .pid = pid };
	return true;
}

static void detach(struct held_command *command, long signal_number)
{
	/* It fails only if the command was just killed. Its parent hears of that once we have. */
	if (ptrace(PTRACE_DETACH, command->pid, 0L, signal_number) != 0)
		waitpid(command->pid, NULL, __WALL);
	command->pid = 0;
}

bool held_command_has_stopped(struct held_command *command)
{
	int status;
	if (!command->pid || waitpid(command->pid, &status, WNOHANG | __WALL) <= 0)
		return false;
	if (!WIFSTOPPED(status)) {
		command->pid = 0;
		return false;
	}
	int cause = status >> 8;
	command->has_just_execed = cause == STOP_AT_EXEC;
	if (cause == STOP_AT_EXEC || cause == STOP_AT_SYSTEM_CALL)
		return true;
	bool is_event = cause >> 8;
	detach(command, is_event ? 0 : cause);
	return false;
}

void held_command_continue(struct held_command *command)
{
	if (++command->stop_count >= MAX_STOPS)
		held_command_release(command);
	else
		ptrace(PTRACE_SYSCALL, command->pid, 0L, 0L);
}

void held_command_release(struct held_command *command)
{
	detach(command, 0);
}
