/* Samples from the kernel's perf rings: timers, counters, tracepoints, probes and switches. */
#include <string.h>
#include <sys/auxv.h>

#include "arch/agent.h"
#include "common/io.h"
#include "target/base/notice.h"
#include "target/base/text_file.h"
#include "target/perf/alarms.h"
#include "target/perf/counters.h"
#include "target/perf/tracepoints.h"
#include "target/perf/uprobes.h"
#include "target/record/attach.h"
#include "target/record/drain.h"
#include "target/record/event_budget.h"
#include "target/record/source.h"

#define OWN_STACK_SIZE (40 * KIB)
#define HARDWARE_CHECK_INTERVAL (400 * NS_PER_MS)

struct perf_source {
	struct live_recording *recording;
	struct events events;
	struct probes probes;
	uint64_t last_hardware_check;
	bool counter_failed_last_check, can_have_no_alarms;
	struct drain drain;
};

/* Returns the flags for events_open. */
static unsigned prepare_drain(struct drain *drain, struct live_recording *recording)
{
	unsigned flags = recording->plan->breakpoints.size ? EVENTS_TELL_OF_TASKS_AT_ONCE : 0;
	for (size_t i = 0; i < recording->plan->event_count; i++) {
		const struct event_state *event = &recording->events[i];
		flags |= 1U << ring_kind_for(event->info.kind);
		drain->scheduling.is_recorded |= event->info.kind == EVENT_SWITCH;
		if (event->info.kind == EVENT_SYSCALL)
			drain->syscalls =
				(struct syscalls){ .event = event, .own = &recording->whole_system };
	}
	return flags;
}

static bool choose_cpus(struct events *events, struct live_recording *recording, struct error *err)
{
	uint32_t *count = &recording->whole_system.cpu_count;
	events->sampled_cpus = recording->plan->cpus;
	for (struct cursor cpus = events->sampled_cpus; cursor_left(&cpus); ++*count) {
		int cpu = (int)cursor_varint32(&cpus);
		size_t i = 0;
		while (i < events->cpu_count && events->rings[i].cpu != cpu)
			i++;
		if (i == events->cpu_count)
			return error_set(err, "the board has no CPU %d; it has %zu", cpu, events->cpu_count);
	}
	*count = *count ?: (uint32_t)events->online_count;
	return true;
}

/* A probe's event gets its samples from those of the kernel, which need not be one for one. */
static bool open_events(struct perf_source *source, struct error *err)
{
	struct live_recording *recording = source->recording;
	const struct plan *plan = recording->plan;
	if (plan->probe_count && !plan->breakpoints.size && !uprobes_prepare(err))
		return false;
	for (size_t i = 0; i < plan->event_count; i++)
		if (!tracepoint_find(&recording->events[i], err))
			return false;
	if (!events_open(&source->events, plan->events[0].name, prepare_drain(&source->drain, recording),
	                 err) ||
	    !choose_cpus(&source->events, recording, err))
		return false;
	source->can_have_no_alarms = plan->breakpoints.size; /* Their events are the assistant's. */
	for (size_t i = 0; i < plan->event_count; i++) {
		enum event_kind kind = plan->events[i].kind;
		source->can_have_no_alarms |= kind == EVENT_TRACEPOINT;
		bool is_opened = event_traits(kind)->source == SOURCE_PERF && kind != EVENT_PROBE &&
		                 !(plan->events[i].modifiers & ON_WHOLE_CPUS);
		if (is_opened && !events_add(&source->events, &recording->events[i], err))
			return false;
	}
	return probes_install(&source->probes, plan, 0, err);
}

static bool attach(struct perf_source *source, struct error *err)
{
	struct live_recording *recording = source->recording;
	uint32_t pid = recording->watched_command;
	if (!pid)
		return attach_to_running(recording->plan, &source->events, &recording->tasks, err);
	struct thread *thread = tasks_get(&recording->tasks, pid, pid);
	if (thread) { /* Its first samples come from within its exec, and nothing of ours is theirs. */
		tasks_exec(&recording->tasks, thread);
		thread->is_before_exec = true;
	}
	return events_attach(&source->events, (int)pid, ATTACH_ON_EXEC, err);
}

/* "ADDRESS TYPE NAME", in order of address. */
static bool find_late_switch(void *context, char *line)
{
	struct late_switch *late = context;
	const char *name = strrchr(line, ' ');
	uint64_t address = take_hex(&line);
	if (name && !strcmp(name + 1, "__entry_text_start"))
		late->entry_start = address;
	else if (name && !strcmp(name + 1, "__entry_text_end"))
		late->entry_end = address;
	else if (late->start && address > late->start)
		late->end = address;
	else if (name && late_switch_is_in(name + 1))
		late->start = address;
	return !late->end;
}

/* The kernel's copy of a stack ends at a page that was never touched, and we are sampled too. */
__attribute__((noinline)) static void touch_own_stack(void)
{
	volatile char deepest[OWN_STACK_SIZE];
	/* The kernel puts those bytes at the top of the stack. A page that is only read takes no memory. */
	for (uintptr_t page = (uintptr_t)deepest; page < getauxval(AT_RANDOM); page += 4 * KIB)
		(void)*(volatile char *)page; // NOLINT(performance-no-int-to-ptr)
}

static bool perf_source_open(void *state, struct live_recording *recording, struct error *err)
{
	struct perf_source *source = state;
	const struct plan *plan = recording->plan;
	struct drain *drain = &source->drain;
	source->recording = recording;
	drain->events = &source->events;
	source->probes.events = &source->events;
	source->probes.states = recording->events;
	drain->probes = &source->probes;
	drain->tasks = &recording->tasks;
	drain->times = &recording->times;
	drain->awaited = plan->awaits_processes ? plan->processes : NULL;

	drain->late_switch.happens = agent_kernel.switches_memory_late && agent_kernel.switches_memory_late();
	if (drain->late_switch.happens)
		take_lines(open_formatted("/proc/kallsyms"), find_late_switch, &drain->late_switch);
	if (plan->whole_system)
		touch_own_stack();
	events_raise_file_limit();
	if (!open_events(source, err) || !attach(source, err))
		return false;
	if (source->events.list[TASK_EVENT + 1].attr.exclude_kernel && !plan->events[0].modifiers)
		notice("time in the kernel is left out: that needs root, or kernel.perf_event_paranoid at most 1");
	recording->has_kernel_frames |= events_see_kernel(&source->events);
	recording->online_cpu_count = source->events.online_count;
	return true;
}

static bool perf_source_start(void *state, struct error *err)
{
	struct perf_source *source = state;
	struct live_recording *recording = source->recording;
	struct scheduling *scheduling = &source->drain.scheduling;
	source->drain.output = source->drain.syscalls.output = recording->output;
	for (size_t i = 0; i < recording->plan->event_count; i++)
		if (recording->plan->events[i].modifiers & ON_WHOLE_CPUS &&
		    !events_add_late(&source->events, &recording->events[i], err))
			return false;
	scheduling->has_outside_event = !recording->plan->whole_system && !recording->plan->awaits_processes;
	if (scheduling->has_outside_event && !events_attach_outside_wakers(&source->events, err))
		return false;
	source->last_hardware_check = monotonic_ns();
	if (!recording->watched_command)
		events_enable_samples(&source->events);
	if (scheduling->is_recorded) /* No thread's first switch may be missing. */
		recording->times.start = monotonic_ns();
	drain_tell_of_watched(&source->drain);
	return breakpoints_start(&source->probes.breakpoints, recording->watched_command, err);
}

static void perf_source_announce(void *state)
{
	struct perf_source *source = state;
	drain_begin(&source->drain);
}

static size_t perf_source_poll_fds(const void *state, struct pollfd *fds, size_t max)
{
	const struct perf_source *source = state;
	size_t count = MIN_OF(max, source->events.ring_count);
	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd){ .fd = source->events.rings[i].fd, .events = POLLIN };
	/* It hangs up as its thread ends. That is no sample, and so sets off no alarm. */
	size_t handle_count, next_to_end = source->events.ended_count;
	const struct event_handle *handles = events_handles(&source->events, &handle_count);
	if (source->recording->rest_ms && next_to_end < handle_count && count < max)
		fds[count++] = (struct pollfd){ .fd = handles[next_to_end].fd, .events = POLLIN };
	return count;
}

static bool perf_source_has_ended(void *state)
{
	struct perf_source *source = state;
	const struct plan *plan = source->recording->plan;
	if (source->events.is_on_whole_cpus && !plan->whole_system && !plan->awaits_processes)
		return watched_threads_have_ended(&source->recording->tasks);
	return events_all_ended(&source->events);
}

/* Returns whether it is worth going on. A command is never cut short for a counter's sake. */
static bool check_hardware(struct perf_source *source)
{
	const struct plan *plan = source->recording->plan;
	source->drain.needs_refresh |= events_follow_cpus(&source->events);
	if (plan->gated_pid || !list_is_empty(plan->command))
		return true;
	/* The first time, its samples may be waiting in a ring. */
	struct error err;
	bool failed_before = source->counter_failed_last_check;
	source->counter_failed_last_check = !counters_check(&source->events, &err);
	return !failed_before || !source->counter_failed_last_check;
}

/* Before a drain, so that no sample comes between that and its alarm. */
static void prepare_rest(struct perf_source *source)
{
	events_all_ended(&source->events);
	if (events_set_alarms(&source->events))
		source->recording->rest_ms = SHORT_REST_MS;
}

static bool perf_source_work(void *state)
{
	struct perf_source *source = state;
	source->drain.has_news = source->can_have_no_alarms;
	if (source->recording->rest_ms && !source->can_have_no_alarms)
		prepare_rest(source);
	drain_rings(&source->drain);
	source->recording->has_news |= source->drain.has_news;
	event_budget_enforce(&source->drain);
	breakpoints_tend(&source->probes.breakpoints);
	const struct probe_target *replaced = probes_follow_files(&source->probes);
	if (replaced)
		output_new_build(source->recording->output, replaced->file->path, replaced->guard.path);
	if (source->recording->rest_ms && probes_need_looking_at(&source->probes))
		source->recording->has_news = true;
	uint64_t now = monotonic_ns();
	if (now - source->last_hardware_check < HARDWARE_CHECK_INTERVAL)
		return true;
	source->last_hardware_check = now;
	return check_hardware(source);
}

static bool perf_source_add_probes(void *state, const struct plan *plan, uint32_t first_event,
                                   struct error *err)
{
	struct perf_source *source = state;
	return probes_install(&source->probes, plan, first_event, err);
}

static bool perf_source_stop(void *state, struct error *err)
{
	struct perf_source *source = state;
	breakpoints_close(&source->probes.breakpoints);
	events_disable(&source->events);
	/* With switches, no thread's last one may be missing. */
	if (!source->drain.scheduling.is_recorded && !source->drain.has_ended_early)
		source->recording->times.end = monotonic_ns();
	drain_finish(&source->drain);
	probes_explain_silence(&source->probes);
	return counters_check(&source->events, err);
}

static void perf_source_close(void *state)
{
	struct perf_source *source = state;
	breakpoints_close(&source->probes.breakpoints);
	events_close(&source->events);
	probes_free(&source->probes);
	uprobes_remove();
	for (size_t i = 0; i < source->recording->plan->event_count; i++)
		if (source->recording->events[i].info.kind == EVENT_TRACEPOINT)
			free((void *)source->recording->events[i].info.format);
}

const struct source_type perf_source_type = {
	.state_size = sizeof(struct perf_source),
	.open = perf_source_open,
	.start = perf_source_start,
	.announce = perf_source_announce,
	.poll_fds = perf_source_poll_fds,
	.has_ended = perf_source_has_ended,
	.work = perf_source_work,
	.add_probes = perf_source_add_probes,
	.stop = perf_source_stop,
	.close = perf_source_close,
};
