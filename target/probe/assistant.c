#include "target/probe/assistant.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "common/child.h"
#include "common/gate.h"
#include "common/io.h"
#include "common/link.h"
#include "target/base/notice.h"
#include "target/base/signals.h"

#define MEMORY_FILE_CLOSES_ON_EXEC 1
#define AWAIT_MS 100

static int program_fd = -1;

void assistant_keep(const struct cursor *program)
{
	program_fd = (int)syscall(SYS_memfd_create, "xassist", MEMORY_FILE_CLOSES_ON_EXEC);
	write_all(program_fd, program->data, program->size);
}

static void set_up_child(void *context)
{
	const int *ends = context;
	signals_unblock();
	dup2(ends[0], STDIN_FILENO);
	dup2(ends[3], STDOUT_FILENO);
}

bool assistant_start(struct assistant *assistant, const struct cursor *question, struct error *err)
{
	int ends[4];
	char path[32];
	struct gate gate;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", program_fd);
	if (pipe2(ends, O_CLOEXEC) || pipe2(ends + 2, O_CLOEXEC | O_NONBLOCK))
		return error_errno(err, "cannot start %s", "xassist");
	pid_t pid = gate_fork(&gate, (const char *[]){ path, NULL }, set_up_child, ends, err);
	close(ends[0]);
	close(ends[3]);
	*assistant = (struct assistant){ MAX_OF(pid, 0), ends[1], ends[2] };
	if (pid < 0 || !gate_open(&gate, "xassist from memory", err))
		return false;
	uint32_t size = (uint32_t)question->size;
	write_all(assistant->input, &size, sizeof(size));
	write_all(assistant->input, question->data, size);
	return true;
}

void assistant_await(const struct assistant *assistant)
{
	poll(&(struct pollfd){ .fd = assistant->output, .events = POLLIN }, 1, AWAIT_MS);
	notice_still_working();
}

void assistant_collect(struct assistant *assistant)
{
	if (!assistant->pid)
		return;
	fd_close(&assistant->input);
	close(assistant->output);
	child_wait(assistant->pid);
	assistant->pid = 0;
}

void assistant_ask(const struct cursor *question, struct buffer *out)
{
	struct assistant assistant = { 0 };
	struct error err;
	AUTO_BUFFER struct buffer answer = { 0 };
	if (assistant_start(&assistant, question, &err)) {
		while (link_receive(assistant.output, &answer))
			assistant_await(&assistant);
		frame_write(out, FRAME_REPLY, answer.data, answer.size);
	} else {
		frame_write_text(out, FRAME_FILE_ERROR, err.text);
	}
	assistant_collect(&assistant);
}
