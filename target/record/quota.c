#include "target/record/quota.h"

#include <inttypes.h>
#include <string.h>

#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/base/text_file.h"

#define PAUSE_IF_NEVER_THROTTLED (500 * NS_PER_MS)

struct cgroup {
	bool is_version_1;
	char path[256];
};

/* "ID:CONTROLLERS:PATH". Version 2 has no controllers there, and comes last. */
static bool find_cpu_cgroup(void *context, char *line)
{
	struct cgroup *cgroup = context;
	char *path = strchr(line, '/');
	if (!path)
		return true;
	copy_text(cgroup->path, sizeof(cgroup->path), path);
	*path = '\0';
	cgroup->is_version_1 = strstr(line, "cpu:") || strstr(line, "cpu,");
	return !cgroup->is_version_1;
}

static uint32_t throttled_us(const struct cgroup *cgroup)
{
	char text[512];
	take_text(open_formatted("/sys/fs/cgroup%s%s/cpu.stat", cgroup->is_version_1 ? "/cpu" : "",
	                         cgroup->path),
	          text, sizeof(text));
	char *number = strstr(text, "\nthrottled_"); /* And then "usec", or "time" for ns. */
	if (!number)
		return 0;
	number += strlen("\nthrottled_usec ");
	return (uint32_t)(take_decimal(&number) / (cgroup->is_version_1 ? NS_PER_US : 1));
}

/* A quota also holds for the cgroups below. The innermost one that was ever used up is told of. */
void quota_read(struct output *output, struct process *process, uint64_t time)
{
	if (time < process->next_quota_reading)
		return;
	struct cgroup cgroup = { 0 };
	struct cpu_use use = { .kind = CPU_USE_QUOTA,
		               .time = monotonic_ns(),
		               .numbers = { process->pid },
		               .text = cgroup.path };
	take_lines(open_formatted("/proc/%" PRIu32 "/cgroup", process->pid), find_cpu_cgroup, &cgroup);
	while (cgroup.path[0] && cgroup.path[1] && !(use.numbers[1] = throttled_us(&cgroup)))
		*strrchr(cgroup.path, '/') = '\0';
	process->next_quota_reading = use.time + (use.numbers[1] ? 0 : PAUSE_IF_NEVER_THROTTLED);
	if (use.numbers[1] && output_admit_cpu_use(output, time))
		output_cpu_use(output, &use);
}
