#include "target/record/attach.h"

#include <inttypes.h>

#include "common/parse.h"
#include "target/base/notice.h"

/* A thread that starts while we attach may miss its parent's events, so look again until there is no new one.
 */
#define MAX_ROUNDS 10
#define ONLY_COUNTED UINT32_MAX /* In place of an attachment. */

struct attacher {
	struct events *events;
	struct task_table *tasks;
	struct error *err;
	bool failed;
	bool only_counts;     /* Threads enter the table, and get no events. */
	bool meets_strangers; /* A process that is new to the table is not watched, whoever its parent is. */

	const char *name;
	uint32_t pid;
	unsigned flags;
	size_t found_count, new_count;
};

static bool attach_thread(void *context, uint32_t tid)
{
	struct attacher *attacher = context;
	struct thread *thread = tasks_get(attacher->tasks, attacher->pid, tid);
	if (!thread) {
		error_format(attacher->err, ERROR_FAILED, "the agent follows at most %d threads",
		             MAX_THREADS);
		attacher->failed = true;
		return false;
	}
	if (!thread->attachment && attacher->only_counts) {
		thread->attachment = ONLY_COUNTED;
		thread->is_sibling = attacher->flags & ATTACH_TASKS_ONLY;
	}
	if (!thread->attachment && !thread->has_exited) {
		bool attached = events_attach(attacher->events, (int)tid, attacher->flags, attacher->err);
		attacher->failed = !attached && attacher->err->kind != ERROR_NOT_FOUND;
		thread->attachment = attached ? attacher->events->attachment_count : 0;
		thread->is_sibling = attacher->flags & ATTACH_TASKS_ONLY;
		attacher->new_count += attached;
		notice_still_working();
	}
	attacher->found_count += thread->attachment != 0;
	return !attacher->failed;
}

static bool attach_process(struct attacher *attacher, uint32_t pid, unsigned flags)
{
	attacher->pid = pid;
	attacher->flags = flags;
	attacher->new_count = 1;
	for (int round = 0; round < MAX_ROUNDS && attacher->new_count && !attacher->failed; round++) {
		attacher->new_count = 0;
		procfs_each_thread(pid, attach_thread, attacher);
	}
	return !attacher->failed;
}

static bool attach_if_named(void *context, uint32_t pid)
{
	struct attacher *attacher = context;
	return pid == (uint32_t)getpid() || !procfs_has_name(pid, attacher->name) ||
	       attach_process(attacher, pid, 0);
}

static bool find_task(const char *text, uint32_t *tid, struct task_status *status)
{
	uint64_t number;
	if (!parse_decimal(text, &number) || number > INT32_MAX)
		return false;
	*tid = (uint32_t)number;
	return procfs_status(*tid, status);
}

static bool attach_named_process(struct attacher *attacher, const char *name)
{
	uint64_t number;
	uint32_t tid;
	struct task_status status;
	bool is_pid = parse_decimal(name, &number);
	attacher->name = name;
	attacher->found_count = 0;
	if (!is_pid)
		procfs_each_process(attach_if_named, attacher);
	else if (find_task(name, &tid, &status))
		attach_process(attacher, status.pid, 0);
	if (!attacher->failed && !attacher->found_count)
		return error_not_found(attacher->err,
		                       "no process %s %s is running on the board; 'ps' there lists them",
		                       is_pid ? "with pid" : "named", name);
	return !attacher->failed;
}

static bool attach_named_thread(struct attacher *attacher, const char *name)
{
	uint32_t tid;
	struct task_status status;
	attacher->flags = 0;
	attacher->found_count = 0;
	if (find_task(name, &tid, &status)) {
		attacher->pid = status.pid;
		attach_thread(attacher, tid);
	}
	if (!attacher->failed && !attacher->found_count)
		return error_not_found(attacher->err, "no thread with id %s is running on the board", name);
	return !attacher->failed;
}

/* Any thread can map the code that a watched one then runs. */
static bool follow_sibling_threads(struct attacher *attacher, const char *name)
{
	uint32_t tid;
	struct task_status status;
	return !find_task(name, &tid, &status) || attach_process(attacher, status.pid, ATTACH_TASKS_ONLY);
}

static bool attach_each(struct attacher *attacher, const char *const *names,
                        bool (*attach)(struct attacher *, const char *))
{
	for (; !list_is_empty(names); names++)
		if (!attach(attacher, *names))
			return false;
	return true;
}

static bool learn_thread(void *context, uint32_t tid)
{
	const struct attacher *attacher = context;
	bool is_new = !tasks_find(attacher->tasks, tid);
	struct thread *thread = tasks_get(attacher->tasks, attacher->pid, tid);
	if (thread && attacher->meets_strangers && is_new && thread->process->thread_count == 1)
		thread->process->is_ignored = true;
	return thread;
}

static bool learn_process(void *context, uint32_t pid)
{
	struct attacher *attacher = context;
	attacher->pid = pid;
	procfs_each_thread(pid, learn_thread, attacher);
	notice_still_working();
	return true;
}

/* Hashing a large file with no build id takes long enough to overflow the rings, so do it before they fill.
 */
static void identify_mapped_files(const struct task_table *tasks)
{
	for (size_t i = 0; i < TASK_BUCKETS; i++) {
		for (const struct thread *thread = tasks->buckets[i]; thread; thread = thread->next) {
			const struct code_space *space = &thread->process->space;
			for (size_t j = 0; !thread->process->is_ignored && j < space->count; j++)
				mapped_file_identify(space->mappings[j].file, thread->tid,
				                     space->mappings[j].start);
		}
	}
}

bool attach_to_whole_cpus(struct events *events, struct task_table *tasks, struct error *err)
{
	size_t thread_count = tasks->thread_count;
	if (!events_attach(events, -1, 0, err))
		return error_wrap(
			err, "events for %zu threads need too much memory, and those for whole CPUs fail",
			thread_count);
	notice("events for %zu threads need too much memory.\n"
	       "The agent watches whole CPUs instead, and discards other processes' samples.",
	       thread_count);
	events->is_on_whole_cpus = tasks->ignores_strangers = true;
	procfs_each_process(learn_process, &(struct attacher){ .tasks = tasks, .meets_strangers = true });
	return true;
}

static bool attach_named(struct attacher *attacher, const struct plan *plan)
{
	return attach_each(attacher, plan->processes, attach_named_process) &&
	       attach_each(attacher, plan->threads, attach_named_thread) &&
	       attach_each(attacher, plan->threads, follow_sibling_threads);
}

static bool attach_within_budget(struct attacher *attacher, const struct plan *plan)
{
	attacher->only_counts = true;
	if (!attach_named(attacher, plan))
		return false;
	attacher->only_counts = false;
	tasks_forget_attachments(attacher->tasks);
	if (events_fit(attacher->events, attacher->tasks->thread_count))
		return attach_named(attacher, plan);
	return attach_to_whole_cpus(attacher->events, attacher->tasks, attacher->err);
}

bool attach_to_running(const struct plan *plan, struct events *events, struct task_table *tasks,
                       struct error *err)
{
	struct attacher attacher = { .events = events, .tasks = tasks, .err = err };
	tasks->ignores_strangers = plan->awaits_processes;
	if (plan->whole_system || plan->awaits_processes) {
		if (!events_attach(events, -1, 0, err))
			return plan->awaits_processes ? error_wrap(err, "--wait has to watch every process")
			                              : false;
		events->is_on_whole_cpus = true;
		events_enable_tasks(events);
		procfs_each_process(learn_process, &attacher);
		return true;
	}
	if (!attach_within_budget(&attacher, plan))
		return false;
	/* In this order, no change to the mappings can fall between the two. */
	events_enable_tasks(events);
	tasks_refresh(tasks);
	identify_mapped_files(tasks);
	return true;
}
