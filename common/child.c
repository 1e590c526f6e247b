#include "common/child.h"

#include <assert.h>
#include <errno.h>
#include <sys/wait.h>

static bool collect(pid_t pid, int flags, int *shell_status)
{
	assert(pid > 0);
	int status;
	pid_t ended;
	do
		ended = waitpid(pid, &status, flags);
	while (ended < 0 && errno == EINTR);
	assert(ended >= 0);
	if (ended != pid)
		return false;
	*shell_status = WIFEXITED(status)
	                        ? WEXITSTATUS(status)
	                        : (128 + WTERMSIG(status)) | WTERMSIG(status) << STATUS_SIGNAL_SHIFT;
	return true;
}

bool child_has_ended_how(pid_t pid, int *status)
{
	return collect(pid, WNOHANG, status);
}

bool child_has_ended(pid_t pid, int *status)
{
	if (!child_has_ended_how(pid, status))
		return false;
	*status &= UINT8_MAX;
	return true;
}

int child_wait(pid_t pid)
{
	int status = 0;
	collect(pid, 0, &status);
	return status & UINT8_MAX;
}
