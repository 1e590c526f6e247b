#include "target/crash/catch_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/assistant.h"
#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/base/text_file.h"
#include "target/crash/catch_settings.h"
#include "target/crash/catcher.h"
#include "target/crash/crash_log.h"
#include "target/crash/install.h"
#include "target/dump/agent_streams.h"

#define SPECIFIER(letter) " " PERCENT #letter
#define PATTERN_END                                                                                          \
	"/" CATCHER_NAME SPECIFIER(P) SPECIFIER(p) SPECIFIER(I) SPECIFIER(i) SPECIFIER(u) SPECIFIER(g)       \
		SPECIFIER(d) SPECIFIER(s) SPECIFIER(c)
#define LONGEST_FOLDER (CORE_PATTERN_SIZE - sizeof("|" PATTERN_END))
/* With no limit, the kernel would not keep a small process until we have read it. */
#define CRASHES_AT_ONCE 4096

static bool set_kernel_setting(const char *name, const char *text, struct error *err)
{
	char path[64], line[2 * CORE_PATTERN_SIZE + 1];
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	snprintf(line, sizeof(line), "%s\n", text);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return (fd >= 0 && write_all(fd, line, strlen(line))) ||
	       error_errno(err, "cannot set kernel.%s", name);
}

static bool set_pipe_limit(uint64_t limit, struct error *err)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRIu64, limit);
	return set_kernel_setting("core_pipe_limit", text, err);
}

struct present_pattern {
	char text[2 * CORE_PATTERN_SIZE];
	char folder[2 * CORE_PATTERN_SIZE]; /* Ours, if it names our catcher; else "". */
};

static bool read_pattern(struct present_pattern *pattern, struct error *err)
{
	*pattern->folder = '\0';
	if (access("/proc/sys/kernel/core_pattern", F_OK) != 0)
		return error_set(
			err,
			"the board's kernel writes no cores; it needs CONFIG_COREDUMP and CONFIG_ELF_CORE");
	take_text(open_formatted("/proc/sys/kernel/core_pattern"), pattern->text, sizeof(pattern->text));
	const char *end = strstr(pattern->text, "/" CATCHER_NAME " ");
	if (*pattern->text == '|' && end)
		copy_text(pattern->folder, (size_t)(end - pattern->text), pattern->text + 1);
	return true;
}

static bool is_root(struct error *err)
{
	return !geteuid() ||
	       error_set(err, "catching crashes changes kernel.core_pattern; log in as root, or use --sudo");
}

/* The kernel will run the catcher as root, so nobody else may be able to replace it. */
static bool check_folder(const char *folder, struct error *err)
{
	char path[PATH_MAX];
	if (strlen(folder) > LONGEST_FOLDER || strpbrk(folder, PERCENT " \t\n"))
		return error_set(
			err,
			"the kernel takes a folder of at most %zu characters, with no blank or %%; not %s",
			LONGEST_FOLDER, folder);
	copy_text(path, sizeof(path), folder);
	for (bool is_own = true; *path; is_own = false, *strrchr(path, '/') = '\0') {
		struct stat status;
		if (stat(path, &status) != 0)
			return error_errno(err, "cannot use %s", path);
		bool is_open = status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid);
		if (status.st_uid || (is_open && (is_own || !(status.st_mode & S_ISVTX))))
			return error_set(
				err,
				"the catcher runs as root, and another user may write to %s; choose another folder",
				path);
	}
	return true;
}

/* If we are catching already, what to put back is what was there before that. */
static void find_earlier_settings(struct catch_settings *settings, const struct present_pattern *pattern)
{
	AUTO_CLOSE int folder = *pattern->folder ? open_formatted("%s", pattern->folder) : -1;
	if (catch_settings_read(folder, settings))
		return;
	settings->earlier_pipe_limit = (uint64_t)kernel_setting("core_pipe_limit", 0);
	copy_text(settings->earlier_pattern, sizeof(settings->earlier_pattern),
	          *pattern->folder ? "core" : pattern->text);
}

/* A restart of the board goes on with the same crashes. After --stop, they are set aside. */
static bool prepare_folder(int folder, const struct catch_settings *settings)
{
	struct catch_settings before;
	if (catch_settings_read(folder, &before) && before.has_stopped)
		renameat(folder, CRASH_LOG_NAME, folder, CRASH_LOG_NAME ".old");
	AUTO_BUFFER struct buffer nameless = { 0 };
	write_bare_crash(&nameless, "[others]", 0);
	AUTO_CLOSE int log = crash_log_open(folder, true);
	return log >= 0 && crash_log_start(log, &nameless) && catch_settings_write(folder, settings) &&
	       fsync(folder) == 0;
}

bool start_catching(struct cursor *question, struct buffer *answer, struct error *err)
{
	const char *given = cursor_string(question);
	struct present_pattern pattern;
	struct catch_settings settings;
	char path[PATH_MAX];
	if (!is_root(err) || !read_pattern(&pattern, err))
		return false;
	if (*pattern.text == '@')
		return error_set(err,
		                 "kernel.core_pattern names a socket, to which cores cannot be passed on");
	find_earlier_settings(&settings, &pattern);
	settings.stack_mode = cursor_varint(question);
	settings.stack_size = cursor_varint(question);
	settings.room = cursor_varint(question);
	settings.has_stopped = false;
	if ((mkdir(given, 0700) != 0 && errno != EEXIST) || !realpath(given, path))
		return error_errno(err, "cannot make the folder %s", given);
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s/" CATCHER_NAME, path);
	if (!check_folder(path, err) || !install_own_copy(buffer_text(&text), err))
		return false;
	if (access(buffer_text(&text), X_OK) != 0)
		return error_set(
			err, "programs cannot run from %s, which is mounted noexec; choose another folder",
			path);
	AUTO_CLOSE int folder = open_formatted("%s", path);
	if (!prepare_folder(folder, &settings))
		return error_errno(err, "cannot write in %s", path);
	buffer_clear(&text);
	buffer_printf(&text, "|%s%s", path, PATTERN_END);
	buffer_string(answer, path);
	return (settings.earlier_pipe_limit || set_pipe_limit(CRASHES_AT_ONCE, err)) &&
	       set_kernel_setting("core_pattern", buffer_text(&text), err);
}

bool stop_catching(struct buffer *answer, struct error *err)
{
	struct present_pattern pattern;
	struct catch_settings settings = { .stack_mode = STACK_POINTERS };
	if (!read_pattern(&pattern, err))
		return false;
	buffer_string(answer, pattern.folder);
	if (!*pattern.folder)
		return true;
	find_earlier_settings(&settings, &pattern);
	if (!is_root(err) || !set_kernel_setting("core_pattern", settings.earlier_pattern, err) ||
	    !set_pipe_limit(settings.earlier_pipe_limit, err))
		return false;
	AUTO_CLOSE int folder = open_formatted("%s", pattern.folder);
	settings.has_stopped = true;
	catch_settings_write(folder, &settings);
	return true;
}

void serve_caught(struct cursor *question)
{
	uint64_t event = cursor_varint(question);
	const char *given = cursor_string(question), *usual = cursor_string(question);
	struct present_pattern pattern;
	struct error err;
	uint32_t command;
	read_input(&command, sizeof(command));
	read_pattern(&pattern, &err);
	const char *path = *given ? given : (*pattern.folder ? pattern.folder : usual);
	AUTO_CLOSE int folder = open_formatted("%s", path);
	AUTO_CLOSE int log = folder < 0 ? -1 : crash_log_open(folder, false);
	if (log >= 0) {
		say_ready();
		crash_log_send(log, event);
		return;
	}
	if (errno == ENOENT)
		error_format(
			&err, ERROR_FAILED,
			"nothing has been catching crashes in %s; 'xanalyze crashes --catch' starts that, and --dir names another folder",
			path);
	else
		error_format_errno(&err, "reading crashes needs root or --sudo: %s", path);
	say_refused(err.text);
}
