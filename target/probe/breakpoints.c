#include "target/probe/breakpoints.h"

#include <fcntl.h>

#include "common/io.h"
#include "target/base/notice.h"

void breakpoints_tell(const struct breakpoints *breakpoints, enum news_kind kind, uint32_t pid,
                      uint32_t other, uint64_t time)
{
	if (breakpoints->assistant.pid)
		write_all(breakpoints->assistant.input, &(struct news){ kind, pid, other, time },
		          sizeof(struct news));
}

/* Returns at REPORT_READY, once the assistant has ended, or else when there is nothing more to read. */
static bool take_reports(struct breakpoints *breakpoints, bool waits, struct error *err)
{
	struct assistant *assistant = &breakpoints->assistant;
	struct breakpoint_report report;
	while (assistant->pid) {
		ssize_t size = read(assistant->output, &report, sizeof(report));
		if (size < 0 && waits) {
			assistant_await(assistant);
		} else if (size < 0 || (size && report.kind == REPORT_READY)) {
			break;
		} else if (!size || report.kind == REPORT_FAILURE) {
			assistant_collect(assistant);
			return error_set(err, "%s",
			                 size ? report.text : "xassist has ended, and its breakpoints");
		} else if (report.kind == REPORT_LOST) {
			breakpoints->rings[report.ring].lost_by_closed += report.count;
		} else {
			notice("%s", report.text);
		}
	}
	return true;
}

bool breakpoints_start(struct breakpoints *breakpoints, uint32_t command, struct error *err)
{
	breakpoints_tell(breakpoints, NEWS_START, command, 0, 0);
	return take_reports(breakpoints, true, err);
}

bool breakpoints_open(struct breakpoints *breakpoints, const struct plan *plan, struct events *events,
                      struct error *err)
{
	struct ring *rings = breakpoints->rings = events->rings + RING_OF_SAMPLES * events->cpu_count;
	for (size_t i = 0; i < events->cpu_count; i++)
		fcntl(rings[i].fd, F_SETFD, 0);
	if (!assistant_start(&breakpoints->assistant, &plan->breakpoints, err))
		return false;
	write_all(breakpoints->assistant.input, &events->list[events->count - 1].attr,
	          sizeof(struct perf_event_attr));
	for (size_t i = 0; i < events->cpu_count; i++)
		breakpoints_tell(breakpoints, NEWS_RING, (uint32_t)rings[i].fd, (uint32_t)rings[i].cpu, 0);
	return true;
}

void breakpoints_tend(struct breakpoints *breakpoints)
{
	struct error err;
	if (!take_reports(breakpoints, false, &err))
		notice("%s", err.text);
}

void breakpoints_close(struct breakpoints *breakpoints)
{
	struct error ignored;
	if (breakpoints->assistant.pid)
		fd_close(&breakpoints->assistant.input);
	take_reports(breakpoints, true, &ignored);
}
