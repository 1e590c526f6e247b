#include "target/record/recorder.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "common/io.h"
#include "target/base/notice.h"
#include "target/perf/tracefs.h"
#include "target/perf/uprobes.h"
#include "target/record/attach.h"
#include "target/record/drain.h"

#define FLUSH_INTERVAL (400 * NS_PER_MS)
#define PROBE_FLUSH_INTERVAL (90 * NS_PER_MS) /* Someone may be watching for the hits. */
#define CHECK_INTERVAL (400 * NS_PER_MS)
/* We need little CPU, but a ring fills in a tenth of a second, so we need it promptly. */
#define AGENT_NICENESS (-10)

struct recorder {
	struct plan *plan;
	struct launched_command *command;
	bool watches_command;
	uint64_t last_flush, last_check;
	bool doubts_counter;
	struct events events;
	struct task_table tasks;
	struct drain drain;
};

static void recorder_free(struct recorder *recorder)
{
	events_close(&recorder->events);
	uprobes_remove();
	output_free(recorder->drain.output);
	tasks_clear(&recorder->tasks);
	for (size_t i = 0; i < recorder->plan->event_count; i++) {
		free((void *)recorder->plan->events[i].format);
		recorder->plan->events[i].format = NULL;
	}
	free(recorder);
}

static bool describe_trace_events(struct plan *plan, struct error *err)
{
	for (size_t i = 0; i < plan->event_count; i++)
		plan->events[i].format = NULL;
	for (size_t i = 0; i < plan->event_count; i++) {
		struct event_info *event = &plan->events[i];
		char *format = NULL;
		if (event->kind == EVENT_TRACEPOINT &&
		    !tracefs_describe(event->name, &event->perf_config, &format, err))
			return false;
		event->format = format;
	}
	return uprobes_install(plan, err);
}

/* After the command's fork, so that it inherits none of this. */
static void raise_own_limits(void)
{
	events_raise_file_limit();
	setpriority(PRIO_PROCESS, 0, AGENT_NICENESS);
	/* If the board runs out of memory, the kernel should kill us, and not what we watch. */
	AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	write_all(score, "1000", 4);
}

static bool attach(struct recorder *recorder, struct error *err)
{
	if (!recorder->watches_command)
		return attach_to_running(recorder->plan, &recorder->events, &recorder->tasks, err);
	uint32_t pid = recorder->plan->gated_pid ?: (uint32_t)recorder->command->pid;
	struct thread *thread = tasks_get(&recorder->tasks, pid, pid);
	if (thread) /* Its first samples come from within its exec, and nothing of ours is theirs. */
		tasks_exec(&recorder->tasks, thread);
	return events_attach(&recorder->events, (int)pid, ATTACH_ON_EXEC, err);
}

static bool start(struct recorder *recorder, struct output_sink sink, struct error *err)
{
	struct plan *plan = recorder->plan;
	struct drain *drain = &recorder->drain;
	bool has_command = !list_is_empty(plan->command);
	scheduling_prepare(&drain->scheduling, plan);
	if (!describe_trace_events(plan, err) ||
	    (has_command && !command_prepare(recorder->command, plan->command, err)))
		return false;
	raise_own_limits();
	if (!events_open(&recorder->events, plan, err) || !attach(recorder, err))
		return false;
	if (recorder->events.attrs[0].exclude_kernel)
		notice("time in the kernel is left out: that needs root, or kernel.perf_event_paranoid at most 1");
	drain->output = output_new(plan, &recorder->tasks, events_see_kernel(&recorder->events));
	if (!drain->output)
		return error_set(err, "the board is out of memory");

	drain->scheduling.has_outside_event = !plan->whole_system && !plan->awaits_processes;
	if (drain->scheduling.has_outside_event && !events_attach_outside_wakers(&recorder->events, err))
		return false;

	recorder->last_check = recorder->last_flush = drain->start_time = monotonic_ns();
	if (!recorder->watches_command)
		events_enable_samples(&recorder->events);
	/* No thread's first switch may be missing. */
	if (drain->scheduling.is_recorded)
		drain->start_time = monotonic_ns();
	if (has_command && !gate_open(&recorder->command->gate, plan->command[0], err))
		return false;
	if (!output_start(drain->output, sink, recorder->events.online_count, drain->start_time))
		return error_set(err, "the board is out of memory");
	drain_begin(drain);
	if (drain->awaited)
		notice(drain->watching_since
		               ? "recording what already runs of %s, and waiting for it to start again"
		               : "waiting for %s to start",
		       drain->awaited[0]);
	return true;
}

bool recorder_start(struct plan *plan, struct launched_command *command, struct output_sink sink,
                    struct recorder **out, struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	if (!recorder)
		return error_set(err, "the board is out of memory");
	recorder->plan = plan;
	recorder->command = command;
	recorder->watches_command = (plan->gated_pid || !list_is_empty(plan->command)) &&
	                            !plan->whole_system && list_is_empty(plan->processes) &&
	                            list_is_empty(plan->threads);
	recorder->drain.events = &recorder->events;
	recorder->drain.tasks = &recorder->tasks;
	recorder->drain.awaited = plan->awaits_processes ? plan->processes : NULL;
	if (!start(recorder, sink, err)) {
		recorder_free(recorder);
		return false;
	}
	*out = recorder;
	return true;
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
	struct drain *drain = &recorder->drain;
	drain->end_time = monotonic_ns();
	events_disable(&recorder->events);
	if (!drain->scheduling.is_recorded) /* Otherwise no thread's last switch may be missing. */
		drain->end_time = monotonic_ns();
	drain_finish(drain);
	if (!drain->watching_since)
		notice("%s did not start", drain->awaited[0]);
	output_end(drain->output, drain->end_time);
	bool ok = events_check_counters(&recorder->events, err);
	recorder_free(recorder);
	return ok;
}

size_t recorder_poll_fds(const struct recorder *recorder, struct pollfd *fds, size_t max)
{
	size_t count = MIN_OF(max, recorder->events.ring_count);
	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd){ .fd = recorder->events.rings[i].fd, .events = POLLIN };
	return count;
}

static uint64_t time_watched(const struct recorder *recorder)
{
	uint64_t since = recorder->drain.watching_since;
	return since ? monotonic_ns() - since : 0;
}

int recorder_timeout_ms(const struct recorder *recorder)
{
	uint64_t elapsed = time_watched(recorder), duration = recorder->plan->duration;
	uint64_t left = duration > elapsed ? (duration - elapsed) / NS_PER_MS + 1 : 0;
	return duration && left < RECORDER_WORK_INTERVAL_MS ? (int)left : RECORDER_WORK_INTERVAL_MS;
}

static bool watched_have_ended(struct recorder *recorder)
{
	if (recorder->watches_command)
		return !command_is_running(recorder->command) && events_all_ended(&recorder->events);
	if (!list_is_empty(recorder->plan->command))
		return !command_is_running(recorder->command);
	return events_all_ended(&recorder->events);
}

/* Returns whether it is worth going on. A command is never cut short for a counter's sake. */
static bool check_hardware(struct recorder *recorder, uint64_t now)
{
	if (now - recorder->last_check < CHECK_INTERVAL)
		return true;
	recorder->last_check = now;
	recorder->drain.needs_refresh |= events_follow_cpus(&recorder->events);
	if (recorder->plan->gated_pid || !list_is_empty(recorder->plan->command))
		return true;
	/* The first time, its samples may be waiting in a ring. */
	struct error err;
	bool doubted = recorder->doubts_counter;
	recorder->doubts_counter = !events_check_counters(&recorder->events, &err);
	return !doubted || !recorder->doubts_counter;
}

bool recorder_work(struct recorder *recorder)
{
	/* Asking clears the rings' readiness, so ask before draining them. */
	if (watched_have_ended(recorder))
		return false;
	drain_rings(&recorder->drain);
	uint64_t now = monotonic_ns(), duration = recorder->plan->duration;
	if (now - recorder->last_flush >=
	    (recorder->plan->probe_count ? PROBE_FLUSH_INTERVAL : FLUSH_INTERVAL)) {
		recorder->last_flush = now;
		if (!output_flush(recorder->drain.output)) {
			notice("the recording ends early: the board is out of memory");
			return false;
		}
	}
	return check_hardware(recorder, now) && (!duration || time_watched(recorder) < duration);
}
