#include "target/record/scheduling.h"

#include <linux/perf_event.h>
#include <string.h>

#include "target/base/text_file.h"
#include "target/perf/event_attr.h"
#include "target/perf/tracefs.h"

/* Every tracepoint's fields start with a 16-bit id, and then these flags. */
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAG_HARD_INTERRUPT 0x08
#define TRACE_FLAG_SOFT_INTERRUPT 0x10
#define TRACE_FLAG_NMI 0x40

static bool find_woken_field(struct scheduling *scheduling, struct event_info *event, struct error *err)
{
	static const char label[] = " pid;\toffset:";
	AUTO_FREE char *format = NULL;
	if (!tracefs_describe(event->name, &event->perf_config, &format, err))
		return false;
	char *offset = strstr(format, label);
	if (!offset)
		return error_set(err, "%s has no field pid", event->name);
	offset += strlen(label);
	scheduling->woken_offset = (size_t)take_decimal(&offset);
	return true;
}

void scheduling_prepare(struct scheduling *scheduling, struct event_state *events, size_t count)
{
	for (struct event_state *event = events; event < events + count; event++) {
		struct error err;
		scheduling->is_recorded |= event->info.kind == EVENT_SWITCH;
		if (event->info.kind == EVENT_WAKING && !find_woken_field(scheduling, &event->info, &err))
			event_do_without(event, err.text);
	}
}

static bool is_watched_now(const struct thread *thread)
{
	return thread && !thread->has_exited && thread_is_watched(thread);
}

void scheduling_note_present(struct output *output, struct thread *thread, uint64_t time)
{
	struct task_status status;
	if (thread->tid && is_watched_now(thread) && procfs_status(thread->tid, &status) && !status.is_dead)
		output_switch(output, thread, status.is_active ? SWITCH_WAS_ACTIVE : SWITCH_WAS_BLOCKED, 0,
		              time);
}

void scheduling_switch(struct output *output, struct thread *thread, uint16_t misc, uint32_t cpu,
                       uint64_t time)
{
	enum switch_kind kind = SWITCH_IN;
	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		kind = misc & SWITCH_MISC_PREEMPTED ? SWITCH_PREEMPTED : SWITCH_BLOCKED;
	thread->last_waking = 0;
	output_switch(output, thread, kind, cpu, time);
}

static struct thread *meet_outsider(struct outsider *outsider, uint32_t pid, uint32_t tid)
{
	if (outsider->thread.process && outsider->thread.tid == tid)
		return &outsider->thread;
	struct task_status status = { 0 };
	if (tid)
		procfs_status(tid, &status);
	outsider->process = (struct process){ .pid = pid, .parent_pid = status.parent_pid };
	outsider->thread = (struct thread){ .process = &outsider->process, .tid = tid };
	thread_rename(&outsider->thread, status.name);
	return &outsider->thread;
}

/* An interrupt borrows whichever thread was running, so nothing of that thread is kept. */
static struct thread *settle_waker(struct scheduling *scheduling, struct thread *known,
                                   enum waking_context context, struct sample *sample)
{
	if (context != WAKING_BY_THREAD) {
		sample->pid = sample->tid = sample->word_size = 0;
		return meet_outsider(&scheduling->interrupt, 0, 0);
	}
	if (!is_watched_now(known) || (known->is_in_exec && !sample->stack.size))
		sample->word_size = 0;
	return known ?: meet_outsider(&scheduling->last_outsider, sample->pid, sample->tid);
}

static enum waking_context context_of(uint64_t trace_flags)
{
	if (trace_flags & (TRACE_FLAG_HARD_INTERRUPT | TRACE_FLAG_NMI))
		return WAKING_BY_INTERRUPT;
	if (trace_flags & TRACE_FLAG_SOFT_INTERRUPT)
		return WAKING_BY_SOFTIRQ;
	return WAKING_BY_THREAD;
}

void scheduling_waking(struct scheduling *scheduling, struct output *output, struct task_table *tasks,
                       struct sample *sample, bool is_of_outside_event)
{
	struct cursor fields = cursor_over(sample->fields, sample->fields_size);
	cursor_seek(&fields, TRACE_FLAGS_OFFSET);
	uint64_t flags = cursor_uint(&fields, 1);
	cursor_seek(&fields, scheduling->woken_offset);
	struct thread *woken = tasks_find(tasks, (uint32_t)cursor_uint(&fields, 4));
	if (fields.failed || !is_watched_now(woken))
		return;
	enum waking_context context = context_of(flags);
	struct thread *waker = tasks_find(tasks, sample->tid);
	if (waker && waker->process->pid != sample->pid)
		waker = NULL;
	bool is_from_outside = context != WAKING_BY_THREAD || !is_watched_now(waker);
	if (scheduling->has_outside_event && is_from_outside != is_of_outside_event)
		return;
	/* Some kernels give the hit to the events of the woken thread too. */
	uint32_t waking = sample->tid << 2 | (context + 1);
	if (woken->last_waking == waking)
		return;
	woken->last_waking = waking;

	uint8_t bytes[WAKING_FIELDS_SIZE];
	struct buffer kept = buffer_fixed(bytes, sizeof(bytes));
	buffer_uint(&kept, woken->tid, 4);
	buffer_uint(&kept, context, 1);
	sample->fields = bytes;
	sample->fields_size = sizeof(bytes);
	output_sample(output, settle_waker(scheduling, waker, context, sample), sample);
	sample->fields = NULL;
}
