#include "target/process/tasks.h"

#include "common/format/record_kinds.h"
#include "common/io.h"
#include "target/base/small_libc.h"

#define RECOVERY_INTERVAL NS_PER_S
/* After reading lost mappings again, we wait this many times as long as that took. */
#define RECOVERY_REST 20

struct thread *tasks_find(const struct task_table *tasks, uint32_t tid)
{
	struct thread *thread = tasks->buckets[tid % TASK_BUCKETS];
	while (thread && thread->tid != tid)
		thread = thread->next;
	return thread;
}

static void mark_exited(struct thread *thread)
{
	if (!thread->has_exited && !--thread->process->live_thread_count)
		address_space_clear(&thread->process->space);
	thread->has_exited = true;
}

static void remove_thread(struct task_table *tasks, struct thread *thread)
{
	struct thread **link = &tasks->buckets[thread->tid % TASK_BUCKETS];
	while (*link != thread)
		link = &(*link)->next;
	*link = thread->next;
	tasks->thread_count--;
	mark_exited(thread);
	if (!--thread->process->thread_count)
		free(thread->process);
	buffer_free(&thread->syscall_fields);
	free(thread);
}

void tasks_each(struct task_table *tasks, void (*visit)(struct task_table *, struct thread *, void *),
                void *context)
{
	for (size_t i = 0; i < TASK_BUCKETS; i++) {
		for (struct thread *thread = tasks->buckets[i], *next; thread; thread = next) {
			next = thread->next;
			visit(tasks, thread, context);
		}
	}
}

struct process_search {
	uint32_t pid;
	struct process *found;
};

static void note_process(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)tasks;
	struct process_search *search = context;
	if (thread->process->pid == search->pid && !thread->has_exited)
		search->found = thread->process;
}

static struct process *find_process(struct task_table *tasks, uint32_t pid)
{
	const struct thread *leader = tasks_find(tasks, pid);
	if (leader && leader->process->pid == pid && leader->process->live_thread_count)
		return leader->process;
	struct process_search search = { .pid = pid };
	tasks_each(tasks, note_process, &search);
	return search.found;
}

/* Adds it to `process`, or to a new one if that is NULL. */
static struct thread *add_thread(struct task_table *tasks, struct process *process, uint32_t pid,
                                 uint32_t tid)
{
	struct thread *thread = tasks->thread_count < MAX_THREADS ? table_alloc(sizeof(*thread)) : NULL;
	if (thread && !process)
		process = table_alloc(sizeof(*process));
	if (!thread || !process) {
		free(thread);
		tasks->has_refused = true;
		return NULL;
	}
	process->pid = pid;
	process->thread_count++;
	process->live_thread_count++;
	struct thread *earlier = tasks_find(tasks, tid);
	if (earlier)
		remove_thread(tasks, earlier);
	*thread =
		(struct thread){ .next = tasks->buckets[tid % TASK_BUCKETS], .process = process, .tid = tid };
	tasks->buckets[tid % TASK_BUCKETS] = thread;
	tasks->thread_count++;
	return thread;
}

void thread_rename(struct thread *thread, const char *name)
{
	copy_text(thread->name, sizeof(thread->name), name);
}

void process_lose_mappings(struct process *process)
{
	address_space_clear(&process->space);
	process->mappings_known_since = MAPPINGS_LOST;
}

void tasks_miss_change(struct task_table *tasks, uint32_t pid)
{
	struct process *process = find_process(tasks, pid);
	if (process)
		process_lose_mappings(process);
}

void tasks_map(struct task_table *tasks, struct process *process, const struct mapping_report *report)
{
	if (process->mappings_known_since == MAPPINGS_LOST)
		return;
	struct mapped_file *file = mapped_files_get(&tasks->files, report);
	if (!file || !address_space_map(&process->space, report, file))
		process_lose_mappings(process);
	else if (path_is_memfd(file->path) && !process->is_ignored) /* It may be gone by its first sample. */
		mapped_file_identify(file, process->pid, report->start);
}

void process_unmap(struct process *process, const struct mapping_report *report)
{
	if (!address_space_map(&process->space, report, NULL))
		process_lose_mappings(process);
}

struct mapping_target {
	struct task_table *tasks;
	struct process *process;
};

static bool map_reported(void *context, const struct mapping_report *report)
{
	const struct mapping_target *target = context;
	tasks_map(target->tasks, target->process, report);
	return target->process->mappings_known_since != MAPPINGS_LOST;
}

/* Through the thread, since a process whose first thread has ended shows no mappings under its pid. */
static void read_mappings(struct task_table *tasks, const struct thread *thread)
{
	procfs_each_mapping(thread->tid, map_reported, &(struct mapping_target){ tasks, thread->process });
}

bool tasks_know_mappings(struct task_table *tasks, const struct thread *thread, uint64_t time)
{
	struct process *process = thread->process;
	if (process->mappings_known_since != MAPPINGS_LOST || thread->has_exited ||
	    time < MAX_OF(process->next_recovery, tasks->next_recovery))
		return time >= process->mappings_known_since;
	uint64_t start = monotonic_ns();
	process->mappings_known_since = start;
	read_mappings(tasks, thread);
	/* /proc tells of now, and the samples that are still in the rings are older. */
	uint64_t now = monotonic_ns();
	process->mappings_known_since = process->space.count ? now : MAPPINGS_LOST;
	process->next_recovery = now + RECOVERY_INTERVAL;
	tasks->next_recovery = now + (now - start) * RECOVERY_REST;
	return false;
}

struct thread *tasks_get(struct task_table *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tasks_find(tasks, tid);
	if (thread && thread->process->pid == pid)
		return thread;
	struct process *known = find_process(tasks, pid);
	thread = add_thread(tasks, known, pid, tid);
	if (!thread)
		return NULL;
	if (!known)
		thread->process->is_ignored = tasks->ignores_strangers;
	if (!known && tid && tasks->has_refused)
		process_lose_mappings(thread->process);
	struct task_status status = { .name = "swapper" };
	if (tid && (!procfs_status(tid, &status) || status.pid != pid)) {
		tasks_exit(tasks, thread);
		return thread;
	}
	thread_rename(thread, status.name);
	thread->process->parent_pid = status.parent_pid;
	const struct thread *parent = tasks_find(tasks, status.parent_pid);
	if (!known && parent)
		thread->process->is_ignored = parent->process->is_ignored;
	if (!thread->process->space.count)
		read_mappings(tasks, thread);
	return thread;
}

struct thread *tasks_fork(struct task_table *tasks, const struct thread *parent, uint32_t pid, uint32_t tid)
{
	if (tid == parent->tid)
		return NULL;
	bool is_thread = pid == parent->process->pid;
	const struct thread *earlier = tasks_find(tasks, tid);
	/* One that started while we were attaching may already have events of its own. */
	uint32_t attachment = earlier && !earlier->has_exited && earlier->attachment ? earlier->attachment
	                                                                             : parent->attachment;
	struct thread *child = add_thread(tasks, is_thread ? parent->process : NULL, pid, tid);
	if (!child)
		return NULL;
	child->attachment = attachment;
	child->is_sibling = parent->is_sibling;
	thread_rename(child, parent->name);
	if (!is_thread) {
		child->process->parent_pid = parent->process->pid;
		child->process->is_ignored = parent->process->is_ignored;
		if (parent->process->mappings_known_since == MAPPINGS_LOST ||
		    !address_space_copy(&child->process->space, &parent->process->space))
			process_lose_mappings(child->process);
	}
	return child;
}

static void remove_if_sibling(struct task_table *tasks, struct thread *thread, void *context)
{
	const struct thread *survivor = context;
	if (thread != survivor && thread->process == survivor->process)
		remove_thread(tasks, thread);
}

void tasks_exec(struct task_table *tasks, struct thread *thread)
{
	/* When another thread calls exec, the first one exits and the caller takes its id. */
	if (thread->has_exited) {
		thread->has_exited = false;
		thread->attachment = 0;
		thread->process->live_thread_count++;
	}
	if (thread->process->thread_count > 1)
		tasks_each(tasks, remove_if_sibling, thread);
	address_space_clear(&thread->process->space);
	thread->process->mappings_known_since = 0;
	thread->process->origin_searches = 0;
	thread->is_in_exec = true;
}

void tasks_exit(struct task_table *tasks, struct thread *thread)
{
	mark_exited(thread);
	uint32_t *slot = &tasks->exits[tasks->exit_count++ % REMEMBERED_EXITS];
	struct thread *oldest = tasks_find(tasks, *slot);
	*slot = thread->tid;
	if (oldest && oldest != thread && oldest->has_exited)
		remove_thread(tasks, oldest);
}

static void forget_attachment(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)tasks, (void)context;
	thread->attachment = 0;
}

void tasks_forget_attachments(struct task_table *tasks)
{
	tasks_each(tasks, forget_attachment, NULL);
}

static void forget_mappings(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)tasks, (void)context;
	address_space_clear(&thread->process->space);
}

static void refresh_thread(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)context;
	struct task_status status;
	if (thread->has_exited || !procfs_status(thread->tid, &status) ||
	    status.pid != thread->process->pid) {
		remove_thread(tasks, thread);
		return;
	}
	thread_rename(thread, status.name);
	if (!thread->process->space.count)
		read_mappings(tasks, thread);
}

void tasks_refresh(struct task_table *tasks)
{
	tasks_each(tasks, forget_mappings, NULL);
	tasks_each(tasks, refresh_thread, NULL);
	if (tasks->mappings_unsure_until == UINT64_MAX)
		tasks->mappings_unsure_until = monotonic_ns();
}

static void remove_any(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)context;
	remove_thread(tasks, thread);
}

void tasks_clear(struct task_table *tasks)
{
	tasks_each(tasks, remove_any, NULL);
	mapped_files_sweep(&tasks->files);
}
