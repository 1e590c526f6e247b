#include "target/record/event_budget.h"

#include "common/io.h"
#include "target/base/notice.h"
#include "target/record/attach.h"

void event_budget_enforce(struct drain *drain)
{
	struct events *events = drain->events;
	if (events->is_on_whole_cpus || drain->has_ended_early ||
	    events_fit(events, drain->tasks->thread_count))
		return;
	struct error err;
	for (size_t i = 0; i < events->count; i++)
		events->list[i].attr.disabled = 0;
	bool goes_on = attach_to_whole_cpus(events, drain->tasks, &err);
	/* Both kinds of event now report. Up to this drain the old ones count, and after it the new. */
	uint64_t now = monotonic_ns();
	drain_rings(drain);
	tasks_forget_attachments(drain->tasks);
	events_close_those_of_threads(events);
	if (goes_on)
		return;
	drain->has_ended_early = true;
	drain->times->end = now;
	notice("the recording ends here: %s", err.text);
}

static void note_if_watched(struct task_table *tasks, struct thread *thread, void *is_any_left)
{
	(void)tasks;
	*(bool *)is_any_left |= !thread->has_exited && thread_is_watched(thread);
}

bool watched_threads_have_ended(struct task_table *tasks)
{
	bool is_any_left = false;
	tasks_each(tasks, note_if_watched, &is_any_left);
	return !is_any_left;
}
