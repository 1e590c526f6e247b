#include "target/perf/alarms.h"

#include <fcntl.h>

void event_handle_set_alarm(struct event_handle *handle, bool is_on)
{
	fcntl(handle->fd, F_SETOWN, getpid());
	fcntl(handle->fd, F_SETFL, is_on ? O_ASYNC : 0);
	handle->has_alarm = is_on;
}

bool events_set_alarms(struct events *events)
{
	size_t count;
	struct event_handle *handles = events_handles(events, &count);
	bool watches_cpus = false;
	for (struct event_handle *handle = handles; handle < handles + count; handle++) {
		enum event_kind kind = events->list[handle->event].state->info.kind;
		watches_cpus |= handle->is_for_whole_cpu && !event_kind_is_of_death(kind);
		if (handle->brings_news && !handle->has_alarm && handle->event != TASK_EVENT)
			event_handle_set_alarm(handle, true);
	}
	return watches_cpus;
}
