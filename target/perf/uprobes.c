#include "target/perf/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/version.h>
#include <stdio.h>
#include <string.h>

#include "arch/agent.h"
#include "common/io.h"
#include "common/requirements.h"
#include "target/base/notice.h"
#include "target/base/procfs.h"
#include "target/base/text_file.h"
#include "target/perf/tracefs.h"

#define GROUP_PREFIX "xanalyze_"
#define GROUP_SIZE 48
#define MAX_ERROR_LOG_SIZE (256 * KIB)
#define STAT_START_TIME_FIELD 22

enum probe_list {
	OF_USER_CODE = 'u',
	OF_KERNEL_CODE = 'k',
};

static const char *tracefs;
static char own_group[GROUP_SIZE];

/* A pid alone could since have gone to another process. False if there is no such process, or it is dead. */
static bool group_of_process(uint32_t pid, char group[GROUP_SIZE])
{
	uint64_t start_time = procfs_stat_field(pid, STAT_START_TIME_FIELD);
	snprintf(group, GROUP_SIZE, GROUP_PREFIX "%" PRIu32 "_%" PRIu64, pid, start_time);
	return start_time != NO_STAT_FIELD;
}

/* Appending matters: opening the file to truncate it removes every tool's probes. */
static int open_probe_list(enum probe_list list)
{
	char path[64];
	snprintf(path, sizeof(path), "%s/%cprobe_events", tracefs, list);
	return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* "p:GROUP/NAME ..." */
static bool list_if_unowned(void *context, char *line)
{
	char *group = strchr(line, ':'), *slash = strchr(line, '/'), living[GROUP_SIZE];
	if (!group++ || !slash || strncmp(group, GROUP_PREFIX, strlen(GROUP_PREFIX)) != 0)
		return true;
	*slash = '\0';
	char *numbers = group + strlen(GROUP_PREFIX), *after_pid = numbers + strspn(numbers, "0123456789");
	if (after_pid == numbers || *after_pid != '_' || after_pid[1 + strspn(after_pid + 1, "0123456789")])
		return true;
	bool is_anothers = group_of_process((uint32_t)take_decimal(&numbers), living) &&
	                   !strcmp(group, living) && strcmp(group, own_group) != 0;
	char removal[GROUP_SIZE + 32];
	snprintf(removal, sizeof(removal), "-:%s/%.*s\n", group, (int)strcspn(slash + 1, " "), slash + 1);
	/* An event has a line for each of its places. */
	struct buffer *removals = context;
	size_t length = strlen(removal);
	bool is_listed = removals->size >= length &&
	                 !memcmp(removals->data + removals->size - length, removal, length);
	if (!is_anothers && !is_listed)
		buffer_bytes(removals, removal, length);
	return true;
}

/* The kernel keeps any that is in use, which protects an agent in another pid namespace. */
static void remove_from(enum probe_list list)
{
	AUTO_CLOSE int fd = tracefs ? open_probe_list(list) : -1;
	AUTO_BUFFER struct buffer removals = { 0 };
	if (fd < 0)
		return;
	take_lines(open_formatted("%s/%cprobe_events", tracefs, list), list_if_unowned, &removals);
	for (const char *line = buffer_text(&removals); *line;) {
		size_t length = strcspn(line, "\n") + 1;
		write_all(fd, line, length);
		line += length;
		notice_still_working();
	}
}

void uprobes_remove(void)
{
	remove_from(OF_USER_CODE);
	remove_from(OF_KERNEL_CODE);
}

/* Since Linux 5.2 the log has entries like "[TIME] trace_uprobe: error: WHY\n  Command: LINE\n    ^\n". */
static bool explain_refusal(const char *name, const char *event, struct error *err)
{
	int refusal = errno;
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer log = { 0 };
	buffer_printf(&path, "%s/error_log", tracefs);
	read_file(buffer_text(&path), MAX_ERROR_LOG_SIZE, &log);
	const char *last = NULL;
	for (const char *next = buffer_text(&log); (next = strstr(next, "trace_uprobe: error: ")); next++)
		last = next;
	if (last && strstr(last, event))
		return error_set(err, "the board's kernel refuses probe %s: %.*s", name,
		                 (int)(strlen(last) - strlen("trace_uprobe: error: ") - 1),
		                 last + strlen("trace_uprobe: error: "));
	return error_set(err, "the board's kernel refuses probe %s: %s", name, strerror(refusal));
}

bool uprobes_prepare(struct error *err)
{
	tracefs = tracefs_path(err);
	if (!tracefs && errno != EPERM && errno != EACCES)
		return error_set(err, "the board's kernel has no tracing; probes need CONFIG_FTRACE and %s",
		                 uprobe_requirement(kernel_version(), agent_kernel.first_with_uprobes).text);
	if (!tracefs)
		return false;
	AUTO_CLOSE int fd = open_probe_list(OF_USER_CODE);
	if (fd < 0 && errno == ENOENT)
		return error_set(err, "the board's kernel has no uprobes; it needs %s",
		                 uprobe_requirement(kernel_version(), agent_kernel.first_with_uprobes).text);
	if (fd < 0)
		return error_errno(err, "probes need root or --sudo: %s/uprobe_events", tracefs);
	if (!group_of_process((uint32_t)getpid(), own_group))
		return error_set(err, "probes need /proc to be mounted on the board");
	uprobes_remove();
	return true;
}

bool uprobes_can_join(void)
{
	/* Linux 5.4 has this too, but corrupts a list when perf opens such an event. */
	return kernel_version() >= KERNEL_VERSION(5, 6, 0);
}

/* Linux 4.9 added the x types, which differ from the u types only in how the kernel prints them. */
static void use_oldest_types(struct buffer *line)
{
	char *after_name = strchr(buffer_text(line), ' ');
	for (char *type = after_name; (type = strstr(type, ":x"));)
		*++type = 'u';
}

/* What of a probe came with Linux 4.20, or NULL. */
static const char *newer_feature_of(const struct probe_request *probe)
{
	if (probe->semaphore_offset)
		return "a marker with a semaphore";
	return strchr(probe->arguments, '[') ? "an array" : NULL;
}

static bool define_place(int list, const char *event, int file, const struct probe_request *probe,
                         const char *probe_name, struct error *err)
{
	/* By its descriptor, the kernel takes the very file that was checked, and a path may have blanks. */
	AUTO_BUFFER struct buffer line = { 0 };
	buffer_printf(&line, "%c:%s /proc/self/fd/%d:0x%" PRIx64,
	              probe->job == PROBE_KERNEL_RETURN ? 'r' : 'p', event, file, probe->file_offset);
	if (probe->semaphore_offset)
		buffer_printf(&line, "(0x%" PRIx64 ")", probe->semaphore_offset);
	buffer_printf(&line, "%s\n", probe->arguments);
	if (line.failed)
		return error_set(err, "out of memory");
	if (write_all(list, line.data, line.size))
		return true;
	if (errno != EINVAL || !kernel_is_before(4, 20))
		return explain_refusal(probe_name, event, err);
	if (newer_feature_of(probe))
		return error_set(err, "probe %s has %s, which needs Linux 4.20", probe_name,
		                 newer_feature_of(probe));
	use_oldest_types(&line);
	return write_all(list, line.data, line.size) || explain_refusal(probe_name, event, err);
}

bool uprobes_define(struct event_info *event, int file, const struct plan *plan,
                    const struct probe_request *probes, size_t count, struct error *err)
{
	char name[GROUP_SIZE + 16];
	snprintf(name, sizeof(name), "%s/p%" PRIu32, own_group, event->index);
	AUTO_CLOSE int fd = open_probe_list(OF_USER_CODE);
	for (const struct probe_request *probe = probes; probe < probes + count; probe++) {
		if (probe > probes && probe->file_offset == probe[-1].file_offset)
			continue;
		const char *probe_name =
			probe->event == NO_EVENT ? event->name : plan->events[probe->event].name;
		if (!define_place(fd, name, file, probe, probe_name, err))
			return false;
		notice_still_working();
	}
	name[strlen(own_group)] = ':';
	char *format = NULL;
	bool ok = tracefs_describe(name, &event->perf_config, &format, err);
	event->format = format;
	return ok;
}

const char *uprobes_define_in_kernel(struct cursor places, struct error *err)
{
	static char name[GROUP_SIZE + 8];
	tracefs = tracefs_path(err);
	group_of_process((uint32_t)getpid(), own_group);
	uprobes_remove();
	AUTO_CLOSE int fd = tracefs ? open_probe_list(OF_KERNEL_CODE) : -1;
	snprintf(name, sizeof(name), "%s:k", own_group);
	while (cursor_left(&places)) {
		char line[256];
		snprintf(line, sizeof(line), "r:%s/k %s\n", own_group, cursor_string(&places));
		if (write_all(fd, line, strlen(line)))
			return name;
	}
	error_format(err, ERROR_FAILED,
	             fd < 0 ? "that needs root, and CONFIG_KPROBE_EVENTS" : "the kernel refused the probe");
	return NULL;
}

bool uprobes_delete(const struct event_info *event)
{
	if (!tracefs) /* It is a breakpoint. */
		return true;
	char line[GROUP_SIZE + 32];
	snprintf(line, sizeof(line), "-:%s/p%" PRIu32 "\n", own_group, event->index);
	AUTO_CLOSE int fd = open_probe_list(OF_USER_CODE);
	return write_all(fd, line, strlen(line)) || errno != EBUSY;
}
