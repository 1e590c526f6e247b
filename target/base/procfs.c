#include "target/base/procfs.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

#include "common/parse.h"
#include "target/base/text_file.h"

bool each_numbered_entry(int fd, bool (*visit)(void *context, uint32_t id), void *context)
{
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	if (!directory) {
		fd_close(&fd);
		return false;
	}
	uint64_t id;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (parse_decimal(entry->d_name, &id) && !visit(context, (uint32_t)id))
			break;
	closedir(directory);
	return true;
}

bool procfs_each_process(bool (*visit)(void *context, uint32_t pid), void *context)
{
	return each_numbered_entry(open_formatted("/proc"), visit, context);
}

bool procfs_each_thread(uint32_t pid, bool (*visit)(void *context, uint32_t tid), void *context)
{
	return each_numbered_entry(open_formatted("/proc/%" PRIu32 "/task", pid), visit, context);
}

const char *tidy_mapping_path(char *path)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(path), suffix = sizeof(deleted) - 1;
	if (length > suffix && !strcmp(path + length - suffix, deleted))
		path[length - suffix] = '\0';
	bool is_generated = !*path || !strncmp(path, "[anon", 5) || !strcmp(path, "[heap]") ||
	                    !strcmp(path, "/dev/zero") || !strncmp(path, "/anon_hugepage", 14);
	return is_generated ? "//anon" : path;
}

struct mapping_visitor {
	bool (*visit)(void *context, const struct mapping_report *mapping);
	void *context;
	bool wants_data;
};

/* START-END rwxp OFFSET MAJOR:MINOR INODE   PATH */
static bool visit_maps_line(void *context, char *line)
{
	const struct mapping_visitor *visitor = context;
	struct mapping_report mapping = { 0 };
	mapping.start = take_hex(&line);
	mapping.end = take_hex(&line);
	if (strnlen(line, 5) < 5 || (line[2] != 'x' && !visitor->wants_data))
		return true;
	mapping.permissions = line;
	line += 5;
	mapping.file_offset = take_hex(&line);
	take_hex(&line);
	take_hex(&line);
	mapping.inode = take_decimal(&line);
	mapping.path = tidy_mapping_path(line + strspn(line, " "));
	return visitor->visit(visitor->context, &mapping);
}

static bool visit_maps(uint32_t pid, struct mapping_visitor *visitor)
{
	return take_lines(open_formatted("/proc/%" PRIu32 "/maps", pid), visit_maps_line, visitor);
}

bool procfs_each_mapping(uint32_t pid, bool (*visit)(void *context, const struct mapping_report *mapping),
                         void *context)
{
	return visit_maps(pid, &(struct mapping_visitor){ visit, context, .wants_data = false });
}

bool procfs_each_mapping_of_any_kind(uint32_t pid,
                                     bool (*visit)(void *context, const struct mapping_report *mapping),
                                     void *context)
{
	return visit_maps(pid, &(struct mapping_visitor){ visit, context, .wants_data = true });
}

void each_mapping_in(char *text, bool (*visit)(void *context, const struct mapping_report *mapping),
                     void *context)
{
	struct mapping_visitor visitor = { visit, context, .wants_data = true };
	for (char *end; (end = strchr(text, '\n')); text = end + 1) {
		*end = '\0';
		if (!visit_maps_line(&visitor, text))
			return;
	}
}

uint32_t status_number(char *text, const char *label)
{
	char *value = strstr(text, label);
	if (!value)
		return 0;
	value += strlen(label);
	value += strspn(value, " ");
	return (uint32_t)take_decimal(&value);
}

uint64_t procfs_available_memory(void)
{
	char text[512];
	take_text(open_formatted("/proc/meminfo"), text, sizeof(text));
	return (uint64_t)status_number(text, "\nMemAvailable:") * KIB ?: UINT64_MAX;
}

static bool note_oom_kills(void *count, char *line)
{
	*(uint32_t *)count = status_number(line, "oom_kill ");
	return !*(uint32_t *)count;
}

uint64_t procfs_oom_kills(void)
{
	uint32_t count = 0;
	take_lines(open_formatted("/proc/vmstat"), note_oom_kills, &count);
	return count;
}

bool procfs_status(uint32_t tid, struct task_status *status)
{
	char text[512];
	if (!take_text(open_formatted("/proc/%" PRIu32 "/status", tid), text, sizeof(text)))
		return false;
	status->pid = status_number(text, "\nTgid:\t");
	status->parent_pid = status_number(text, "\nPPid:\t");
	status->is_dead = strstr(text, "\nState:\tZ") || strstr(text, "\nState:\tX");
	status->is_active = strstr(text, "\nState:\tR");
	/* The name in `status` is escaped; this one is not. */
	return take_text(open_formatted("/proc/%" PRIu32 "/comm", tid), status->name, sizeof(status->name)) &&
	       status->pid;
}

bool procfs_has_name(uint32_t pid, const char *name)
{
	char text[512];
	if (take_text(open_formatted("/proc/%" PRIu32 "/comm", pid), text, sizeof(text)) &&
	    !strcmp(text, name))
		return true;
	if (!take_text(open_formatted("/proc/%" PRIu32 "/cmdline", pid), text, sizeof(text)))
		return false;
	const char *slash = strrchr(text, '/');
	return !strcmp(text, name) || (slash && !strcmp(slash + 1, name));
}

/* A shell or sudo may stand between it and us. */
uint32_t procfs_find_server(void)
{
	struct task_status status;
	for (uint32_t pid = (uint32_t)getpid(); procfs_status(pid, &status); pid = status.parent_pid)
		if (strstr(status.name, "sshd") || strstr(status.name, "dropbear") ||
		    strstr(status.name, "xrelay") || strstr(status.name, "adbd") ||
		    strstr(status.name, "xanalyze"))
			return pid;
	return 0;
}

uint64_t procfs_stat_field(uint32_t tid, int number)
{
	char text[512];
	take_text(open_formatted("/proc/%" PRIu32 "/stat", tid), text, sizeof(text));
	char *field = strrchr(text, ')');
	if (!field || field[2] == 'Z')
		return NO_STAT_FIELD;
	for (; field && number > 2; number--)
		field = strchr(field + 1, ' ');
	if (!field++)
		return NO_STAT_FIELD;
	bool is_negative = *field == '-';
	field += is_negative;
	uint64_t value = take_decimal(&field);
	return is_negative ? -value : value;
}

struct name_search {
	const char *name;
	uint32_t pid;
};

static bool note_if_named(void *context, uint32_t pid)
{
	struct name_search *search = context;
	search->pid = procfs_has_name(pid, search->name) ? pid : 0;
	return !search->pid;
}

uint32_t procfs_find_process(const char *pid_or_name)
{
	uint64_t number;
	if (parse_decimal(pid_or_name, &number))
		return number <= INT32_MAX ? (uint32_t)number : 0;
	struct name_search search = { .name = pid_or_name };
	procfs_each_process(note_if_named, &search);
	return search.pid;
}
