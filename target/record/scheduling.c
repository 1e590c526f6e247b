#include "target/record/scheduling.h"

#include <linux/perf_event.h>
#include <string.h>

#include "target/perf/kernel_record.h"
#include "target/record/quota.h"

/* Every tracepoint's fields start with a 16-bit id, and then these flags. */
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAG_HARD_INTERRUPT 0x08
#define TRACE_FLAG_SOFT_INTERRUPT 0x10
#define TRACE_FLAG_NMI 0x40

#define SHORTEST_THROTTLING (2 * NS_PER_MS)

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
	if (kind == SWITCH_IN && thread->runnable_since &&
	    time - thread->runnable_since >= SHORTEST_THROTTLING)
		quota_read(output, thread->process, time);
	thread->runnable_since = kind == SWITCH_PREEMPTED ? time : 0;
}

struct thread *meet_outsider(struct outsider *outsider, uint32_t pid, uint32_t tid)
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

/*
 * A thread that sends to a loopback socket delivers the packet itself, in a soft interrupt that it runs as it
 * lets those happen again. One that a real interrupt has started has other callers.
 */
static bool is_delivering_own_packet(const struct kernel_symbols *symbols, const struct sample *sample)
{
	bool has_backlog = false, has_enabling = false;
	for (size_t i = 1; i < sample->kernel_frame_count; i++) {
		struct kernel_symbol symbol;
		if (!kernel_symbols_find(symbols, sample->kernel_frames[i] - 1, &symbol))
			continue;
		if (has_enabling && !strstr(symbol.name, "bh_enable"))
			return strstr(symbol.name, "xmit") || strstr(symbol.name, "finish_output");
		if (!has_backlog && strstr(symbol.name, "softirq"))
			return false;
		has_enabling |= has_backlog && strstr(symbol.name, "bh_enable");
		has_backlog |= !strcmp(symbol.name, "process_backlog");
	}
	return false;
}

static enum waking_context context_of(const struct output *output, const struct event_state *event,
                                      const struct sample *sample)
{
	uint64_t flags = sample_field(sample, TRACE_FLAGS_OFFSET, 1);
	if (flags & (TRACE_FLAG_HARD_INTERRUPT | TRACE_FLAG_NMI))
		return WAKING_BY_INTERRUPT;
	/* The watched threads' event and the outside one must agree, so both need the kernel's frames. */
	if (!(flags & TRACE_FLAG_SOFT_INTERRUPT) ||
	    (event->info.stack_mode != STACK_NONE &&
	     is_delivering_own_packet(output_kernel_symbols(output), sample)))
		return WAKING_BY_THREAD;
	return WAKING_BY_SOFTIRQ;
}

void scheduling_waking(struct scheduling *scheduling, struct output *output, struct task_table *tasks,
                       const struct event_state *event, struct sample *sample, bool is_of_outside_event)
{
	struct thread *woken = tasks_find(tasks, (uint32_t)sample_field(sample, event->field_offsets[0], 4));
	if (!is_watched_now(woken))
		return;
	enum waking_context context = context_of(output, event, sample);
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
	woken->runnable_since = sample->time;

	uint8_t bytes[WAKING_FIELDS_SIZE];
	struct buffer kept = buffer_fixed(bytes, sizeof(bytes));
	buffer_uint(&kept, woken->tid, 4);
	buffer_uint(&kept, context, 1);
	sample->fields = bytes;
	sample->fields_size = sizeof(bytes);
	output_sample(output, settle_waker(scheduling, waker, context, sample), sample);
	sample->fields = NULL;
}
