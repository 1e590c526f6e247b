#include "target/perf/tracefs.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "common/io.h"
#include "common/lines.h"

#define TRACEFS_TYPE 0x74726163 /* Some SDKs lack TRACEFS_MAGIC. */
#define MAX_FORMAT_SIZE (32 * KIB)

static const char *const places[] = { TRACEFS_PLACE, "/sys/kernel/debug/tracing" };

const char *tracefs_find(void)
{
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		struct statfs status;
		if (statfs(places[i], &status) == 0 &&
		    (status.f_type == TRACEFS_TYPE || status.f_type == DEBUGFS_MAGIC))
			return places[i];
	}
	return NULL;
}

const char *tracefs_path(struct error *err)
{
	const char *found = tracefs_find();
	if (found)
		return found;
	if (mount("tracefs", places[0], "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0)
		return places[0];
	if (errno == EPERM || errno == EACCES)
		error_format(err, ERROR_FAILED,
		             "tracefs is not mounted, and only root can mount it; try --sudo");
	else
		error_format(err, ERROR_FAILED, "the kernel has no tracefs; it needs CONFIG_FTRACE");
	return NULL;
}

bool tracefs_describe(const char *event, uint64_t *id, char **format, struct error *err)
{
	const char *root = tracefs_path(err), *colon = strchr(event, ':');
	if (!root)
		return false;
	if (!colon || strchr(event, '/'))
		return error_set(err, "%s is not of the form group:name", event);
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&path, "%s/events/%.*s/%s/format", root, (int)(colon - event), event, colon + 1);
	if (!read_file(buffer_text(&path), MAX_FORMAT_SIZE, &text)) {
		if (errno == ENOENT)
			return error_not_found(
				err, "the kernel has no tracepoint %s; %s/available_events lists them", event,
				root);
		return error_errno(err, "tracepoints need root or --sudo: %s", buffer_text(&path));
	}
	char *number = strstr(buffer_text(&text), "\nID: ");
	if (!number)
		return error_set(err, "%s has no ID", buffer_text(&path));
	number += strlen("\nID: ");
	*id = take_decimal(&number);
	*format = pointer_take(&text.data);
	return true;
}
