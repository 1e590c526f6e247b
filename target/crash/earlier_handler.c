#include "target/crash/earlier_handler.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/child.h"
#include "common/io.h"
#include "common/parse.h"
#include "target/base/text_file.h"

#define DUMP_AS_USER 1
#define MAX_HANDLER_ARGUMENTS 64
#define PAGE 4096

bool crash_arguments_read(char *const *texts, struct crash_arguments *out)
{
	uint64_t numbers[sizeof(CATCHER_SPECIFIERS) - 1];
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (!texts[i] || !parse_decimal(texts[i], &numbers[i]))
			return false;
	*out = (struct crash_arguments){ texts,
		                         (uint32_t)numbers[0],
		                         (uint32_t)numbers[1],
		                         (uint32_t)numbers[2],
		                         (uint32_t)numbers[4],
		                         (uint32_t)numbers[5],
		                         numbers[6],
		                         numbers[7],
		                         numbers[8] };
	return true;
}

/* A privileged program's core goes only to a handler, or to a whole path. */
bool earlier_handler_wants_core(const char *pattern, const struct crash_arguments *crash)
{
	if (*pattern == '|')
		return true;
	return *pattern && crash->size_limit >= PAGE && (crash->dump_mode == DUMP_AS_USER || *pattern == '/');
}

/* As the kernel does, so that a name cannot change the folder. */
static void append_name(struct buffer *out, const char *name)
{
	bool is_dots = !name[strspn(name, ".")] && strlen(name) <= 2;
	for (const char *next = name; *next; next++)
		buffer_printf(out, "%c", *next == '/' || (is_dots && next == name) ? '!' : *next);
	buffer_printf(out, "%s", *name ? "" : "!");
}

static void append_specified(struct buffer *out, char letter, const struct crash_arguments *crash)
{
	static char text[PATH_MAX];
	const char *given = strchr(CATCHER_SPECIFIERS, letter);
	struct utsname names;
	if (given) {
		buffer_printf(out, "%s", crash->texts[given - CATCHER_SPECIFIERS]);
	} else if (letter == '%') {
		buffer_printf(out, "%%");
	} else if (letter == 't') {
		buffer_printf(out, "%" PRIu64, realtime_ns() / NS_PER_S);
	} else if (letter == 'h' && uname(&names) == 0) {
		append_name(out, names.nodename);
	} else if (letter == 'e') {
		take_text(open_formatted("/proc/%" PRIu32 "/comm", crash->tid), text, sizeof(text));
		append_name(out, text);
	} else if (letter == 'E' || letter == 'f') {
		char link[32];
		snprintf(link, sizeof(link), "/proc/%" PRIu32 "/exe", crash->tid);
		text[MAX_OF(readlink(link, text, sizeof(text) - 1), 0)] = '\0';
		append_name(out, letter == 'f' && strrchr(text, '/') ? strrchr(text, '/') + 1 : text);
	}
}

/* Ends each word with a NUL. Only a handler's are parted by blanks, and not by those in what is filled in. */
static void expand(struct buffer *out, const char *pattern, const struct crash_arguments *crash,
                   bool is_command)
{
	for (; *pattern; pattern++) {
		if (is_command && *pattern == ' ') {
			pattern += strspn(pattern, " ") - 1;
			buffer_bytes(out, "", out->size && pattern[1]);
		} else if (*pattern != '%') {
			buffer_bytes(out, pattern, 1);
		} else if (pattern[1]) {
			append_specified(out, *++pattern, crash);
		}
	}
	buffer_bytes(out, "", 1);
}

static bool are_zeros(const uint8_t *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

/* In a file, a page of zeros becomes a hole, as it would have. */
static bool copy_core(int out, const struct buffer *start, uint64_t limit, bool is_file)
{
	static uint8_t bytes[16 * PAGE];
	uint64_t done = MIN_OF(start->size, limit);
	bool ok = write_all(out, start->data, (size_t)done);
	for (ssize_t size;
	     ok && done < limit &&
	     (size = read(STDIN_FILENO, bytes, (size_t)MIN_OF(sizeof(bytes), limit - done))) > 0;) {
		for (size_t at = 0, step; ok && at < (size_t)size; at += step, done += step) {
			step = is_file ? MIN_OF((size_t)size - at, (size_t)(PAGE - done % PAGE))
			               : (size_t)size;
			if (is_file && are_zeros(bytes + at, step))
				ok = lseek(out, (off_t)step, SEEK_CUR) >= 0;
			else
				ok = write_all(out, bytes + at, step);
		}
	}
	return ok && (!is_file || ftruncate(out, (off_t)done) == 0);
}

static void run_handler(const struct buffer *words, const struct buffer *start)
{
	char *argv[MAX_HANDLER_ARGUMENTS + 1] = { NULL };
	for (size_t at = 0, count = 0; at < words->size && count < MAX_HANDLER_ARGUMENTS;
	     at += strlen(argv[count++]) + 1)
		argv[count] = (char *)words->data + at;
	int ends[2];
	pid_t child = !argv[0] || pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (child < 0)
		return;
	if (!child) {
		dup2(ends[0], STDIN_FILENO);
		execv(argv[0], argv);
		_exit(127);
	}
	close(ends[0]);
	signal(SIGPIPE, SIG_IGN);
	copy_core(ends[1], start, UINT64_MAX, false);
	close(ends[1]);
	child_wait(child); /* It may still be reading /proc. */
}

/* In the process's own root and folder, and with no more rights than it had. */
static bool become_crashed_process(const struct crash_arguments *crash)
{
	if (crash->dump_mode != DUMP_AS_USER)
		return true;
	AUTO_CLOSE int folder = open_formatted("/proc/%" PRIu32 "/cwd", crash->tid);
	AUTO_CLOSE int root = open_formatted("/proc/%" PRIu32 "/root", crash->tid);
	return fchdir(root) == 0 && chroot(".") == 0 && fchdir(folder) == 0 && setgroups(0, NULL) == 0 &&
	       setgid(crash->gid) == 0 && setuid(crash->uid) == 0;
}

static void write_core_file(const char *path, const struct crash_arguments *crash, const struct buffer *start)
{
	if (!become_crashed_process(crash))
		return;
	if (crash->dump_mode == DUMP_AS_USER)
		unlink(path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0)
		copy_core(fd, start, crash->size_limit, true);
}

void pass_core_on(const char *pattern, const struct crash_arguments *crash, const struct buffer *start)
{
	AUTO_BUFFER struct buffer words = { 0 };
	bool is_command = *pattern == '|';
	expand(&words, pattern + is_command, crash, is_command);
	if (!is_command && !strstr(pattern, PERCENT "p") && kernel_setting("core_uses_pid", 0)) {
		words.size--;
		buffer_printf(&words, ".%" PRIu32, crash->inner_pid);
	}
	if (words.failed)
		return;
	if (is_command)
		run_handler(&words, start);
	else
		write_core_file((const char *)words.data, crash, start);
}
