#include "host/cli/tests/fuzzing_views.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/io.h"
#include "host/base/message.h"
#include "host/cli/command.h"

#define FILE_INTERVAL 8
#define PIPE_CAPACITY (64 * KIB)

extern const struct command crashes_command, stacks_command, export_command, flame_command, info_command,
	report_command, script_command;

static const struct view {
	const struct command *command;
	char *options[4];
} views[] = {
	{ &script_command, { "--show-task-events" } },
	{ &script_command, { "-F", "+uregs", "--unwinder", "libunwind" } },
	{ &info_command, { NULL } },
	{ &info_command, { "--json" } },
	{ &report_command, { "--sort", "comm,dso,sym" } },
	{ &report_command, { "--tree", "--weight", "wall" } },
	{ &report_command, { "--waits" } },
	{ &report_command, { "--processes" } },
	{ &report_command, { NULL } },
	{ &report_command, { "--during", "cycle" } },
	{ &report_command, { "--wakeups" } },
	{ &report_command, { "--syscalls" } },
	{ &report_command, { "--leaks" } },
	{ &report_command, { "--weight", "peak", "--json" } },
	{ &crashes_command, { NULL } },
	{ &crashes_command, { "--json" } },
	{ &stacks_command, { NULL } },
	{ &export_command, { "--format", "core", "-o", "/dev/null" } },
	{ &flame_command, { "-o", "-" } },
	{ &export_command, { "--format", "folded" } },
	{ &export_command, { "--format", "firefox" } },
	{ &export_command, { "--format", "chrome" } },
	{ &export_command, { "--format", "speedscope" } },
};

/* A flame graph's page alone is tens of kilobytes. */
__attribute__((no_sanitize("address", "undefined"))) static ssize_t
check_printed(void *cookie, const char *text, size_t size)
{
	(void)cookie;
	for (size_t i = 0; i < size; i++)
		assert(((uint8_t)text[i] >= ' ' && text[i] != 0x7f) || text[i] == '\n' || text[i] == '\t');
	return (ssize_t)size;
}

static void run_view(const struct view *view, char *path)
{
	char *argv[ARRAY_LEN(view->options) + 2] = { path };
	memcpy(argv + 1, view->options, sizeof(view->options));
	struct arguments arguments = { 0 };
	struct error err = { 0 };
	int status = 0;
	assert(arguments_parse(view->command, argv, &arguments, &err));
	if (!view->command->run(&arguments, &status, &err))
		message_error("%s", err.text);
	arguments_free(&arguments);
}

/* Only a regular file is read ahead on a second thread, which is slow to start. So most inputs get a pipe. */
static int open_input(const uint8_t *data, size_t size)
{
	if (size % FILE_INTERVAL == 0 || size > PIPE_CAPACITY || *data == ELFMAG0) {
		int fd = memfd_create("input", MFD_CLOEXEC);
		assert(fd >= 0 && write_all(fd, data, size));
		return fd;
	}
	int ends[2];
	assert(pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 && write_all(ends[1], data, size));
	close(ends[1]);
	return ends[0];
}

void view_bytes(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = open_input(data, size);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	FILE *real_out = stdout, *real_err = stderr;
	stdout = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = check_printed });
	stderr = stdout;
	run_view(&views[size % ARRAY_LEN(views)], path);
	fclose(stdout);
	stdout = real_out;
	stderr = real_err;
}
