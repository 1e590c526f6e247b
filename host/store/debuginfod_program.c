#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "common/child.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/base/signal_settings.h"
#include "host/store/debuginfod.h"

#define NO_SUCH_PROGRAM 127
#define POLL_MS 5
#define MAX_LOG_END_SIZE (64 * KIB)

static _Noreturn void run_client(const char *kind, const char *id, int output, int log)
{
	signal_settings_for_helper();
	dup2(output, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	execlp("debuginfod-find", "debuginfod-find", "-v", kind, id, NULL);
	_exit(NO_SUCH_PROGRAM);
}

/* False if Ctrl-C came first. */
static bool wait_for_client(pid_t pid, int *status)
{
	unsigned interrupts_before = interrupt_count();
	while (!child_has_ended(pid, status)) {
		if (interrupt_count() != interrupts_before) {
			kill(pid, SIGKILL);
			child_wait(pid);
			return false;
		}
		message_progress("Asking debuginfod");
		poll(NULL, 0, POLL_MS);
	}
	return true;
}

/* The rest of the first line that has `start`, near the file's end; or NULL. */
static char *text_after(int fd, const char *start)
{
	AUTO_FREE char *text = must_calloc(1, MAX_LOG_END_SIZE + 1);
	off_t from = lseek(fd, 0, SEEK_END) - (off_t)MAX_LOG_END_SIZE;
	if (pread(fd, text, MAX_LOG_END_SIZE, MAX_OF(from, 0)) <= 0)
		return NULL;
	const char *found = strstr(text, start);
	if (!found)
		return NULL;
	found += strlen(start);
	return must_strndup(found, strcspn(found, "\n"));
}

static bool explain_failure(int status, int log, struct error *err)
{
	if (status == NO_SUCH_PROGRAM)
		return error_set(err, "this xanalyze asks through debuginfod-find, which is not installed");
	AUTO_FREE char *reason = text_after(log, "Server query failed: ");
	if (!reason)
		return error_set(err, "debuginfod-find ended with status %d", status);
	if (!strcmp(reason, strerror(ENOENT)))
		return error_not_found(err, "it does not have the file");
	return error_set(err, "%s", reason);
}

bool client_fetch(struct debuginfod_client **client, const struct wanted_file *wanted,
                  struct stored_file *out, struct error *err)
{
	(void)client;
	AUTO_BUFFER struct buffer id = { 0 };
	for (size_t i = 0; i < wanted->identity.size; i++)
		buffer_printf(&id, "%02x", wanted->identity.bytes[i]);
	const char *id_text = buffer_text(&id);
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	AUTO_CLOSE int log = memfd_create("log", MFD_CLOEXEC);
	pid_t pid = output >= 0 && log >= 0 ? fork() : -1;
	if (pid < 0)
		return error_errno(err, "cannot start debuginfod-find");
	if (!pid)
		run_client(wanted->role == FILE_BINARY ? "executable" : "debuginfo", id_text, output, log);
	int status;
	if (!wait_for_client(pid, &status))
		return error_set(err, "interrupted");
	out->path = status ? NULL : text_after(output, "");
	if (!out->path)
		return explain_failure(status, log, err);
	out->origin = text_after(log, "Downloaded from ") ?: must_strdup(out->path);
	return true;
}

void client_close(struct debuginfod_client *client)
{
	(void)client;
}
