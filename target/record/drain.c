#include "target/record/drain.h"

#include <limits.h>
#include <string.h>

#include "arch/agent.h"
#include "common/io.h"
#include "target/base/notice.h"
#include "target/perf/alarms.h"
#include "target/perf/kernel_record.h"
#include "target/record/probe_hits.h"

/* A mapping with the longest path, and the notice of a loss that the kernel may put before it. */
#define LARGEST_TASK_RECORD (PATH_MAX + 256)

/* This file is built for speed. These functions are not run for each sample, so they are built for size. */
#define SELDOM __attribute__((cold))

static struct event_state *state_of(const struct drain *drain, const struct event_handle *handle)
{
	return drain->events->list[handle->event].state;
}

static bool is_duplicate(struct thread *thread, const struct event_handle *handle)
{
	if (!thread->attachment)
		thread->attachment = handle->attachment;
	return thread->attachment != handle->attachment;
}

/* In exec and exit the kernel still reports user registers, but the memory that they refer to has gone. */
static void drop_stale_user_side(struct thread *thread, const struct event_info *event, struct sample *sample)
{
	bool has_memory = !sample->kernel_frame_count || sample->stack.size;
	if (has_memory)
		thread->is_in_exec = false;
	bool is_exiting = thread->has_exited && event->stack_mode != STACK_NONE;
	if (!has_memory && (thread->is_in_exec || is_exiting))
		sample->word_size = 0;
}

static bool read_sample(struct drain *drain, struct kernel_record *record, const struct event_handle *handle)
{
	struct sample *sample = &drain->sample;
	sample->event = state_of(drain, handle)->info.index;
	sample->cpu = (uint32_t)drain->events->rings[handle->ring].cpu;
	if (!kernel_record_sample(record, events_attr_of(drain->events, handle), sample,
	                          drain->kernel_frames)) {
		output_loss(drain->output, LOSS_SAMPLE_RING, 1, record->time, record->time);
		return false;
	}
	if (agent_kernel.switches_memory_late)
		late_switch_drop_stack(&drain->late_switch, state_of(drain, handle)->info.kind, sample);
	return true;
}

/* The idle task's switches are the other side of everyone else's. */
static bool has_schedule(const struct drain *drain, const struct thread *thread, uint64_t time)
{
	return thread->tid && !thread->has_exited && thread_is_watched(thread) && time <= drain->times->end;
}

static void apply_sample(struct drain *drain, struct kernel_record *record, const struct event_handle *handle,
                         struct thread *thread)
{
	const struct event_info *event = &state_of(drain, handle)->info;
	bool is_wanted = event->kind == EVENT_WAIT ? has_schedule(drain, thread, record->time)
	                                           : thread_is_watched(thread);
	if (!is_wanted || !read_sample(drain, record, handle))
		return;
	if (event_kind_is_part_of_syscall(event->kind)) {
		syscalls_take(&drain->syscalls, state_of(drain, handle), thread, &drain->sample);
		return;
	}
	if (event->kind == EVENT_SYSCALL_STACK &&
	    !syscalls_take_stack(&drain->syscalls, state_of(drain, handle), &drain->sample))
		return;
	drop_stale_user_side(thread, event, &drain->sample);
	if (event->kind == EVENT_PROBE)
		probe_hit(drain->probes, state_of(drain, handle), drain->output, thread, &drain->sample);
	else
		output_sample(drain->output, thread, &drain->sample);
}

/* Breakpoints are at addresses, so they have to follow what the watched processes do. */
__attribute__((cold, noinline)) static void tell(const struct drain *drain, enum news_kind kind,
                                                 const struct thread *thread, uint32_t other, uint64_t time)
{
	if (!thread->process->is_ignored)
		breakpoints_tell(&drain->probes->breakpoints, kind, thread->process->pid, other, time);
}

SELDOM static void tell_of_thread(struct task_table *tasks, struct thread *thread, void *drain)
{
	(void)tasks;
	tell(drain, NEWS_MAPPING, thread, thread->tid, 0);
}

SELDOM void drain_tell_of_watched(struct drain *drain)
{
	tasks_each(drain->tasks, tell_of_thread, drain);
}

SELDOM static void start_watching(struct drain *drain, struct thread *thread, uint64_t time)
{
	if (thread->process->is_ignored) /* It may have passed for announced, as the child of a waker. */
		thread->announced_in = 0;
	thread->process->is_ignored = false;
	drain->times->watching_since = drain->times->watching_since ?: time;
	tell(drain, NEWS_MAPPING, thread, thread->tid, time);
}

/* The kernel names a process after the last part of its program's path, cut to fit. */
SELDOM static bool is_awaited(const struct drain *drain, const char *name)
{
	for (const char *const *awaited = drain->awaited; !list_is_empty(awaited); awaited++) {
		const char *slash = strrchr(*awaited, '/');
		if (!strncmp(slash ? slash + 1 : *awaited, name, TASK_NAME_SIZE - 1))
			return true;
	}
	return false;
}

SELDOM static void watch_if_awaited(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)tasks;
	struct drain *drain = context;
	struct task_status status;
	if (thread->tid == thread->process->pid && is_awaited(drain, thread->name) &&
	    procfs_status(thread->tid, &status) && !status.is_dead)
		start_watching(drain, thread, monotonic_ns());
}

SELDOM static void apply_mapping(struct drain *drain, struct kernel_record *record, struct thread *thread)
{
	char path[PATH_MAX];
	struct mapping_report mapping;
	if (!kernel_record_mapping(record, &mapping, path, sizeof(path)))
		return;
	if (!thread->process->is_ignored &&
	    probes_note_mapping(drain->probes, &mapping.identity, mapping.inode))
		tell(drain, NEWS_MAPPING, thread, thread->tid, record->time);
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		process_unmap(thread->process, &mapping);
	else
		tasks_map(drain->tasks, thread->process, &mapping);
}

/* One thread may rename another. */
SELDOM static void apply_name(struct drain *drain, struct kernel_record *record)
{
	struct task_record task = { .time = record->time };
	task.pid = (uint32_t)cursor_uint(&record->body, 4);
	task.tid = (uint32_t)cursor_uint(&record->body, 4);
	task.name = cursor_string(&record->body);
	struct thread *thread = tasks_get(drain->tasks, task.pid, task.tid);
	if (!thread)
		return;
	bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (task.pid == task.tid && thread->process->is_ignored && is_awaited(drain, task.name)) {
		/* Its old name is that of a process that we do not watch. */
		thread_rename(thread, task.name);
		start_watching(drain, thread, record->time);
	}
	output_task(drain->output, is_exec ? RECORD_EXEC : RECORD_RENAME, thread, &task);
	thread_rename(thread, task.name);
	if (!is_exec)
		return;
	tell(drain, NEWS_EXEC, thread, task.tid, record->time);
	tasks_exec(drain->tasks, thread);
	if (thread->syscall_state != SYSCALL_OPEN)
		thread->syscall_state = SYSCALL_IN_EXEC;
	open_calls_forget(&drain->probes->calls, task.pid);
}

SELDOM static void apply_fork(struct drain *drain, struct kernel_record *record, struct thread *parent)
{
	struct task_record task = { .time = record->time,
		                    .parent_pid = record->pid,
		                    .parent_tid = record->tid };
	task.pid = (uint32_t)cursor_uint(&record->body, 4);
	cursor_bytes(&record->body, 4);
	task.tid = (uint32_t)cursor_uint(&record->body, 4);
	output_task(drain->output, RECORD_FORK, parent, &task);
	tell(drain, task.pid == task.tid ? NEWS_CHILD : NEWS_THREAD, parent, task.tid, record->time);
	struct thread *child = tasks_fork(drain->tasks, parent, task.pid, task.tid);
	if (!child)
		return;
	child->announced_in = parent->announced_in;
	child->syscall_state = SYSCALL_IN_FORK;
	if (child->process != parent->process && record->time < parent->process->mappings_known_since)
		process_lose_mappings(child->process);
}

SELDOM static void apply_exit(struct drain *drain, const struct kernel_record *record, struct thread *thread)
{
	if (thread->has_exited)
		return;
	syscalls_end_thread(&drain->syscalls, thread, &drain->sample, record->time);
	output_task(drain->output, RECORD_EXIT, thread,
	            &(struct task_record){ .time = record->time, .pid = record->pid, .tid = record->tid });
	bool is_last = thread->process->live_thread_count == 1;
	if (is_last)
		open_calls_forget(&drain->probes->calls, record->pid);
	tell(drain, is_last ? NEWS_PROCESS_EXIT : NEWS_THREAD_EXIT, thread, record->tid, record->time);
	tasks_exit(drain->tasks, thread);
}

static bool is_switch(const struct kernel_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* Its thread does not fit in our limits, though others of its process may. */
SELDOM static void drop_record(struct drain *drain, const struct kernel_record *record)
{
	if (record->type == PERF_RECORD_MMAP2 ||
	    (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
		tasks_miss_change(drain->tasks, record->pid);
	enum loss_cause cause = LOSS_TASK_OUTPUT;
	if (record->type == PERF_RECORD_SAMPLE)
		cause = LOSS_MEMORY;
	else if (is_switch(record))
		cause = LOSS_SWITCH_OUTPUT;
	if (drain->times->watching_since)
		output_loss(drain->output, cause, 1, record->time, record->time);
}

static void apply_thread_record(struct drain *drain, struct kernel_record *record,
                                const struct event_handle *handle)
{
	struct thread *thread = tasks_get(drain->tasks, record->pid, record->tid);
	if (!thread)
		drop_record(drain, record);
	/*
	 * A thread that started while we were attaching may be gone by the time that we meet its samples. But
	 * a first thread's id, once it has exited, passes to whichever thread calls exec.
	 */
	bool is_sample = record->type == PERF_RECORD_SAMPLE,
	     keeps_id = is_sample && record->tid != record->pid;
	if (!thread || ((keeps_id || !thread->has_exited) && is_duplicate(thread, handle)))
		return;
	thread->is_before_exec &= is_sample || is_switch(record);
	if (thread->is_before_exec)
		return;
	if (is_sample)
		apply_sample(drain, record, handle, thread);
	else if (record->type == PERF_RECORD_MMAP2)
		apply_mapping(drain, record, thread);
	else if (record->type == PERF_RECORD_COMM)
		apply_name(drain, record);
	else if (record->type == PERF_RECORD_FORK)
		apply_fork(drain, record, thread);
	else if (record->type == PERF_RECORD_EXIT)
		apply_exit(drain, record, thread);
	else if (is_switch(record) && has_schedule(drain, thread, record->time))
		scheduling_switch(drain->output, thread, record->misc,
		                  (uint32_t)drain->events->rings[handle->ring].cpu, record->time);
}

/* Its event is open on whole CPUs, so it may be of any process. */
SELDOM static void apply_late_sample(struct drain *drain, struct kernel_record *record,
                                     const struct event_handle *handle)
{
	struct thread *thread = tasks_find(drain->tasks, record->tid);
	if (thread && thread->process->pid == record->pid && thread_is_watched(thread))
		apply_sample(drain, record, handle, thread);
}

/* A breakpoint can outlast its file, so a hit counts only where the probed code is mapped. */
SELDOM static void apply_breakpoint_hit(struct drain *drain, struct kernel_record *record, size_t ring_index)
{
	struct thread *thread = tasks_find(drain->tasks, record->tid);
	const struct code_mapping *mapping =
		thread ? address_space_find(&thread->process->space, record->ip) : NULL;
	if (!mapping) {
		output_loss(drain->output, LOSS_MAPPINGS, 1, record->time, record->time);
		return;
	}
	mapped_file_identify(mapping->file, thread->tid, mapping->start);
	const struct probe_group *group =
		probes_find_breakpoint(drain->probes, &mapping->file->identity,
	                               mapping->file_offset + (record->ip - mapping->start));
	if (group)
		apply_sample(drain, record,
		             &(struct event_handle){ .event = group->event, .ring = (uint16_t)ring_index },
		             thread);
}

SELDOM static void apply_loss(struct drain *drain, size_t ring_index, uint64_t count, uint64_t time)
{
	struct ring *ring = &drain->events->rings[ring_index];
	static const uint8_t causes[RING_KIND_COUNT] = {
		[RING_OF_TASKS] = LOSS_TASK_RING,      [RING_OF_SAMPLES] = LOSS_SAMPLE_RING,
		[RING_OF_SWITCHES] = LOSS_SWITCH_RING, [RING_OF_CPU_USE] = LOSS_CPU_USE,
		[RING_OF_SYSCALLS] = LOSS_SYSCALLS,
	};
	enum ring_kind kind = events_ring_kind(drain->events, ring_index);
	ring->lost += count;
	if (kind == RING_OF_SAMPLES) /* An exit and the next entry may both be missing. */
		open_calls_forget(&drain->probes->calls, 0);
	if (!drain->times->watching_since && kind != RING_OF_TASKS) /* None of them was wanted. */
		return;
	uint64_t since = MAX_OF(ring->last_time, drain->times->start);
	output_loss(drain->output, causes[kind], count, since, time);
	if (kind == RING_OF_SYSCALLS)
		drain->syscalls.unsure_until = time;
	if (kind == RING_OF_CPU_USE)
		cpu_use_note_gap(drain->output, (uint32_t)ring->cpu, since);
	if (kind == RING_OF_TASKS)
		drain->tasks->mappings_unsure_until = UINT64_MAX;
}

static void apply_cpu_use(struct drain *drain, struct kernel_record *record,
                          const struct event_handle *handle)
{
	if (!drain->times->watching_since || record->time < drain->times->start)
		return;
	if (is_switch(record))
		cpu_use_take_switch(&drain->cpu_watch, drain->output, record,
		                    (uint32_t)drain->events->rings[handle->ring].cpu);
	else if (record->type == PERF_RECORD_SAMPLE && read_sample(drain, record, handle))
		cpu_use_take_hit(&drain->cpu_watch, drain->output, state_of(drain, handle), &drain->sample);
}

SELDOM static void apply_signal(struct drain *drain, struct kernel_record *record,
                                const struct event_handle *handle)
{
	if (record->type == PERF_RECORD_SAMPLE && read_sample(drain, record, handle))
		deaths_take(&drain->deaths, drain->output, drain->tasks, state_of(drain, handle),
		            &drain->sample);
}

static void apply(struct drain *drain, size_t ring_index, struct cursor bytes)
{
	struct kernel_record record;
	if (!kernel_record_read(bytes, &record))
		return;
	if (record.type == PERF_RECORD_LOST) {
		cursor_bytes(&record.body, 8);
		apply_loss(drain, ring_index, cursor_uint(&record.body, 8), record.time);
		return;
	}
	struct event_handle *handle = events_find_handle(drain->events, record.event_id);
	if (!handle && record.type == PERF_RECORD_SAMPLE && drain->probes->are_breakpoints)
		apply_breakpoint_hit(drain, &record, ring_index); /* The assistant has its event. */
	if (!handle)
		return;
	if (record.type == PERF_RECORD_SAMPLE)
		state_of(drain, handle)->has_fired = true;
	drain->has_news |= handle->brings_news;
	if (handle->has_alarm) {
		event_handle_set_alarm(handle, false);
		output_watch_for_starvation(drain->output, record.time);
	}
	bool is_throttle = record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE;
	if (is_throttle && !drain->times->watching_since) /* It would begin the recording. */
		return;
	if (events_ring_kind(drain->events, ring_index) == RING_OF_CPU_USE)
		apply_cpu_use(drain, &record, handle);
	else if (is_throttle)
		output_throttle(drain->output, record.time, state_of(drain, handle)->info.index,
		                (uint32_t)drain->events->rings[ring_index].cpu,
		                record.type == PERF_RECORD_THROTTLE);
	else if (handle->event != TASK_EVENT && event_kind_is_of_death(state_of(drain, handle)->info.kind))
		apply_signal(drain, &record, handle);
	else if (drain->events->list[handle->event].is_late)
		apply_late_sample(drain, &record, handle);
	else if (record.type != PERF_RECORD_SAMPLE || state_of(drain, handle)->info.kind != EVENT_WAKING)
		apply_thread_record(drain, &record, handle);
	else if (record.time >= drain->times->start && record.time <= drain->times->end &&
	         read_sample(drain, &record, handle))
		scheduling_waking(&drain->scheduling, drain->output, drain->tasks, state_of(drain, handle),
		                  &drain->sample, handle->is_for_outsiders);
}

/* Where a record may be missing after this one, what follows cannot wait for the kernel to say so. */
static void pop(struct drain *drain, size_t ring_index, uint64_t time)
{
	struct ring *ring = &drain->events->rings[ring_index];
	enum ring_kind kind = events_ring_kind(drain->events, ring_index);
	if (kind != RING_OF_TASKS && kind != RING_OF_SYSCALLS)
		ring_pop(ring);
	else if (!ring_pop_watching(ring, LARGEST_TASK_RECORD))
		return;
	else if (kind == RING_OF_TASKS)
		drain->tasks->mappings_unsure_until = UINT64_MAX;
	else
		drain->syscalls.unsure_until = time;
}

/*
 * `limit` is read before the rings' heads. So whatever led to a record up to that time, such as the mapping
 * of the code that it samples, is already in its own ring, on whichever CPU.
 */
static void drain_until(struct drain *drain, uint64_t limit)
{
	struct ring *rings = drain->events->rings;
	size_t ring_count = drain->events->ring_count;
	for (size_t i = 0; i < ring_count; i++)
		ring_refresh(&rings[i]);
	for (;;) {
		size_t first = 0;
		uint64_t first_time = UINT64_MAX;
		for (size_t i = 0; i < ring_count; i++) {
			uint64_t time = ring_next_time(&rings[i]);
			if (time < first_time) {
				first = i;
				first_time = time;
			}
		}
		if (first_time > limit)
			return;
		apply(drain, first, ring_front(&rings[first], drain->scratch));
		rings[first].last_time = first_time;
		pop(drain, first, first_time);
	}
}

SELDOM static void note_present(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)tasks;
	struct drain *drain = context;
	if (!thread->is_in_exec) /* Otherwise it is our command, which starts with its exec. */
		scheduling_note_present(drain->output, thread,
		                        drain->times->end < UINT64_MAX ? drain->times->end
		                                                       : drain->times->start);
}

SELDOM void drain_begin(struct drain *drain)
{
	drain->deaths.oom_kills = procfs_oom_kills();
	tasks_each(drain->tasks, watch_if_awaited, drain);
	if (drain->scheduling.is_recorded)
		tasks_each(drain->tasks, note_present, drain);
	for (const struct mapped_file *file = drain->tasks->files.first; file; file = file->next)
		probes_note_mapping(drain->probes, &file->identity, file->inode);
}

void drain_rings(struct drain *drain)
{
	uint64_t now = monotonic_ns();
	drain->tasks->files.batch_end = now;
	drain_until(drain, now);
	drain->tasks->files.batch_end = 0;
	if (drain->needs_refresh || drain->tasks->mappings_unsure_until == UINT64_MAX) {
		drain->needs_refresh = false;
		tasks_refresh(drain->tasks);
		tasks_each(drain->tasks, watch_if_awaited, drain);
		breakpoints_tell(&drain->probes->breakpoints, NEWS_LOSS, 0, 0, 0);
		drain_tell_of_watched(drain);
		output_start_afresh(drain->output);
	}
}

SELDOM static void end_syscall(struct task_table *tasks, struct thread *thread, void *context)
{
	(void)tasks;
	struct drain *drain = context;
	syscalls_end_thread(&drain->syscalls, thread, &drain->sample, drain->times->end);
}

SELDOM void drain_finish(struct drain *drain)
{
	drain_until(drain, UINT64_MAX - 1);
	tasks_each(drain->tasks, end_syscall, drain);
	if (drain->scheduling.is_recorded)
		tasks_each(drain->tasks, note_present, drain);
	bool may_have_lost_more = false;
	for (size_t i = 0; i < drain->events->ring_count; i++) {
		enum ring_kind kind = events_ring_kind(drain->events, i);
		may_have_lost_more |= (kind == RING_OF_SAMPLES || kind == RING_OF_SYSCALLS) &&
		                      drain->events->rings[i].was_last_full;
		uint64_t lost = events_lost_from(drain->events, i), reported = drain->events->rings[i].lost;
		if (lost > reported)
			apply_loss(drain, i, lost - reported, monotonic_ns());
	}
	if (may_have_lost_more && !(drain->events->list[TASK_EVENT].attr.read_format & READ_FORMAT_LOST))
		notice("more samples may be lost than are counted: before Linux 6.0, the last go unreported");
}
