/* Which events the kernel has. */
#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "common/io.h"
#include "target/assistant/jobs.h"
#include "target/base/text_file.h"
#include "target/perf/event_attr.h"
#include "target/perf/tracefs.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

static void add_file(struct buffer *answer, const char *pmu, const char *folder, const char *name)
{
	char text[256];
	if (!take_text(open_formatted(PMU_FOLDER "/%s/%s%s", pmu, folder, name), text, sizeof(text)))
		return;
	buffer_printf(answer, "%s/%s", pmu, folder);
	buffer_string(answer, name);
	buffer_string(answer, text);
}

static void add_folder(struct buffer *answer, const char *pmu, const char *folder)
{
	DIR *files = fdopendir(open_formatted(PMU_FOLDER "/%s/%s", pmu, folder));
	for (const struct dirent *file; files && (file = readdir(files));)
		add_file(answer, pmu, folder, file->d_name);
	if (files)
		closedir(files);
}

bool describe_pmus(struct buffer *answer)
{
	DIR *pmus = opendir(PMU_FOLDER);
	for (const struct dirent *pmu; pmus && (pmu = readdir(pmus));) {
		add_file(answer, pmu->d_name, "", "type");
		add_file(answer, pmu->d_name, "", "cpus");
		add_file(answer, pmu->d_name, "", "cpumask");
		add_folder(answer, pmu->d_name, "format/");
		add_folder(answer, pmu->d_name, "events/");
	}
	if (pmus)
		closedir(pmus);
	return true;
}

struct tracepoint_search {
	const char *start;
	struct buffer *answer;
};

static bool add_if_matched(void *context, char *name)
{
	const struct tracepoint_search *search = context;
	if (!strncasecmp(search->start, name, strlen(search->start)))
		buffer_string(search->answer, name);
	return true;
}

bool list_tracepoints(struct cursor *question, struct buffer *answer, struct error *err)
{
	const char *root = tracefs_path(err);
	struct tracepoint_search search = { cursor_string(question), answer };
	return root && (take_lines(open_formatted("%s/available_events", root), add_if_matched, &search) ||
	                error_errno(err, "tracepoints need root or --sudo: %s/available_events", root));
}

static int try_event(uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = { .type = type, .config = config, .disabled = 1 };
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1);
	if (fd < 0 && event_attr_fall_back(&attr, EVENT_SAMPLED, errno))
		fd = perf_open(&attr, 0, -1);
	return fd < 0 ? errno : 0;
}

bool try_events(struct cursor *question, struct buffer *answer, struct error *err)
{
	int refusal = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	if (refusal)
		return event_explain_refusal("cpu-clock", 0, refusal, err);
	while (cursor_left(question)) {
		uint32_t type = cursor_varint32(question);
		buffer_varint(answer, (uint64_t)try_event(type, cursor_varint(question)));
	}
	return true;
}
