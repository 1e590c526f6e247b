#include "host/terminal/top_log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "common/io.h"
#include "host/base/alloc.h"
#include "host/base/escape.h"
#include "host/base/thread.h"

#define KEPT_SIZE (16 * KIB)

/* A thread reads the pipe, since we write to it too and would wait for ourselves once it was full. */
struct top_log {
	int pipe[2], stop[2], real_stderr;
	pthread_t reader;
	pthread_mutex_t lock;
	char tail[2 * KEPT_SIZE + 1];
	size_t size;
	bool has_dropped;
};

static void take_some(struct top_log *log)
{
	pthread_mutex_lock(&log->lock);
	if (log->size > KEPT_SIZE) {
		memmove(log->tail, log->tail + log->size - KEPT_SIZE, KEPT_SIZE);
		log->size = KEPT_SIZE;
		log->has_dropped = true;
	}
	for (ssize_t count = read(log->pipe[0], log->tail + log->size, KEPT_SIZE); count > 0;
	     count--, log->size++)
		log->tail[log->size] = log->tail[log->size] ?: '?';
	log->tail[log->size] = 0;
	pthread_mutex_unlock(&log->lock);
}

static void *read_pipe(void *context)
{
	struct top_log *log = context;
	struct pollfd fds[] = { { log->pipe[0], POLLIN, 0 }, { log->stop[0], POLLIN, 0 } };
	while (poll(fds, ARRAY_LEN(fds), -1) < 0 || !fds[1].revents)
		take_some(log);
	return NULL;
}

static void free_log(struct top_log *log)
{
	for (size_t i = 0; i < 2; i++) {
		fd_close(&log->pipe[i]);
		fd_close(&log->stop[i]);
	}
	fd_close(&log->real_stderr);
	free(log);
}

bool top_log_open(struct top_log **out, struct error *err)
{
	struct top_log *log = must_calloc(1, sizeof(*log));
	log->pipe[0] = log->pipe[1] = log->stop[0] = log->stop[1] = -1;
	pthread_mutex_init(&log->lock, NULL);
	log->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (log->real_stderr < 0 || pipe2(log->pipe, O_CLOEXEC) || pipe2(log->stop, O_CLOEXEC) ||
	    !set_nonblocking(log->pipe[0]) || !thread_start(&log->reader, read_pipe, log)) {
		error_format_errno(err, "cannot set messages aside");
		free_log(log);
		return false;
	}
	dup2(log->pipe[1], STDERR_FILENO);
	*out = log;
	return true;
}

int top_log_fd(const struct top_log *log)
{
	return log->pipe[1];
}

void top_log_last_line(struct top_log *log, struct buffer *out)
{
	pthread_mutex_lock(&log->lock);
	size_t end = log->size;
	while (end && (log->tail[end - 1] == '\n' || log->tail[end - 1] == '\r'))
		end--;
	const char *newline = memrchr(log->tail, '\n', end);
	/* The first line of a folded message says what happened. */
	while (newline && !strncmp(newline, "\n    ", 5)) {
		end = (size_t)(newline - log->tail);
		newline = memrchr(log->tail, '\n', end);
	}
	const char *start = newline ? newline + 1 : log->tail;
	AUTO_FREE char *line = must_strndup(start, (size_t)(log->tail + end - start));
	pthread_mutex_unlock(&log->lock);
	escape_text(out, line);
}

void top_log_release(struct top_log *log)
{
	dup2(log->real_stderr, STDERR_FILENO);
	/* Enough for a full pipe, and no more: a command may still be writing. */
	for (size_t taken = 0; taken <= 64 * KIB; taken += KEPT_SIZE)
		take_some(log);
	AUTO_BUFFER struct buffer text = { 0 };
	pthread_mutex_lock(&log->lock);
	if (log->has_dropped)
		buffer_printf(&text, "xanalyze: earlier output was dropped\n");
	escape_lines(&text, log->tail);
	if (log->size && log->tail[log->size - 1] != '\n')
		buffer_printf(&text, "\n");
	log->size = 0;
	log->tail[0] = 0;
	log->has_dropped = false;
	pthread_mutex_unlock(&log->lock);
	fputs(buffer_text(&text), stderr);
}

void top_log_close(struct top_log *log)
{
	if (!log)
		return;
	write_all(log->stop[1], "", 1);
	pthread_join(log->reader, NULL);
	top_log_release(log);
	free_log(log);
}
