#include "target/record/recorder.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "common/io.h"
#include "target/base/notice.h"
#include "target/record/realtime.h"
#include "target/record/source.h"

#define FLUSH_INTERVAL (400 * NS_PER_MS)
#define HIT_FLUSH_INTERVAL (90 * NS_PER_MS) /* Someone may be watching for the hits. */
#define QUIET_TIME (FLUSH_INTERVAL + RECORDER_WORK_INTERVAL_MS * NS_PER_MS)
/* We need little CPU, but a ring fills in a tenth of a second, so we need it promptly. */
#define AGENT_NICENESS (-10)

static const struct source_type *const source_types[] = {
	[SOURCE_PERF] = &perf_source_type,
	[SOURCE_ASSISTANT] = &assistant_source_type,
	[SOURCE_MEMORY] = &assistant_source_type,
};
static_assert(ARRAY_LEN(source_types) == SOURCE_COUNT, "each source needs a row");

struct running_source {
	const struct source_type *type;
	void *state;
};

struct recorder {
	struct live_recording recording;
	struct launched_command *command;
	struct running_source sources[SOURCE_COUNT];
	size_t source_count;
	uint32_t event_count, event_capacity;
	uint64_t last_flush, last_news;
};

#define for_each_source(source, recorder)                                                                    \
	for (const struct running_source *source = (recorder)->sources;                                      \
	     source < (recorder)->sources + (recorder)->source_count; source++)

static bool out_of_memory(struct error *err)
{
	return error_set(err, "the board is out of memory");
}

/* Tidying up and serving files must not come before the board's own work. */
static void restore_own_priority(const struct plan *plan)
{
	struct error ignored;
	if (plan->realtime_priority)
		realtime_set_own_priority(0, &ignored);
	setpriority(PRIO_PROCESS, 0, 0);
}

static void recorder_free(struct recorder *recorder)
{
	struct live_recording *recording = &recorder->recording;
	restore_own_priority(recording->plan);
	for_each_source(source, recorder) {
		source->type->close(source->state);
		free(source->state);
	}
	output_free(recording->output);
	tasks_clear(&recording->tasks);
	free(recording->events);
	free(recorder);
}

static const struct event_request *first_request_for(const struct plan *plan, enum source_id id)
{
	for (size_t i = 0; i < plan->event_count; i++)
		if (event_traits(plan->events[i].kind)->source == id)
			return &plan->events[i];
	return NULL;
}

/* After the command's fork, so that it inherits none of this. */
static void raise_own_priority(const struct plan *plan)
{
	setpriority(PRIO_PROCESS, 0, AGENT_NICENESS);
	/* If the board runs out of memory, the kernel should kill us, unless that is what we are to see. */
	if (first_request_for(plan, SOURCE_MEMORY))
		return;
	AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	write_all(score, "1000", 4);
}

static void add_event_states(struct recorder *recorder, const struct plan *plan)
{
	for (size_t i = 0; i < plan->event_count; i++, recorder->event_count++)
		recorder->recording.events[recorder->event_count] =
			event_state_for(&plan->events[i], recorder->event_count);
}

static bool open_sources(struct recorder *recorder, struct error *err)
{
	struct live_recording *recording = &recorder->recording;
	const struct plan *plan = recording->plan;
	/* More probes may come, and the states must not move. Pages that are never used cost nothing. */
	recorder->event_capacity = plan->probe_count ? MAX_EVENTS : (uint32_t)plan->event_count;
	recording->events = calloc(recorder->event_capacity, sizeof(*recording->events));
	if (!recording->events)
		return out_of_memory(err);
	add_event_states(recorder, plan);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		if (!(recording->first_request = first_request_for(plan, id)))
			continue;
		struct running_source source = { source_types[id], calloc(1, source_types[id]->state_size) };
		if (!source.state)
			return out_of_memory(err);
		recorder->sources[recorder->source_count++] = source;
		if (!source.type->open(source.state, recording, err))
			return false;
	}
	return true;
}

static void announce_start(struct recorder *recorder)
{
	const struct plan *plan = recorder->recording.plan;
	struct recording_times *times = &recorder->recording.times;
	if (!plan->awaits_processes)
		times->watching_since = times->start;
	for_each_source(source, recorder)
		if (source->type->announce)
			source->type->announce(source->state);
	if (!plan->awaits_processes)
		return;
	if (times->watching_since)
		notice("recording what already runs of %s, and waiting for it to start again",
		       plan->processes[0]);
	else
		notice("waiting for %s to start", plan->processes[0]);
}

static bool start(struct recorder *recorder, struct output_sink sink, struct error *err)
{
	struct live_recording *recording = &recorder->recording;
	const struct plan *plan = recording->plan;
	bool has_command = !list_is_empty(plan->command);
	if (has_command && !command_prepare(recorder->command, plan, err))
		return false;
	if (!plan->whole_system && list_is_empty(plan->processes) && list_is_empty(plan->threads))
		recording->watched_command = plan->gated_pid ?: (uint32_t)recorder->command->pid;
	recording->whole_system.agent_pid = (uint32_t)getpid();
	if (plan->whole_system)
		recording->whole_system.server_pid = procfs_find_server();
	raise_own_priority(plan);
	if (!open_sources(recorder, err))
		return false;
	recording->output =
		output_new(plan, recording->events, &recording->tasks, recording->has_kernel_frames);
	if (!recording->output)
		return out_of_memory(err);
	/* Only now, so that the slow start holds up no real-time thread. */
	if (plan->realtime_priority && !realtime_set_own_priority((uint32_t)plan->realtime_priority, err))
		return false;

	recording->times = (struct recording_times){ .start = monotonic_ns(), .end = UINT64_MAX };
	recorder->last_flush = recorder->last_news = recording->times.start;
	for_each_source(source, recorder)
		if (source->type->start && !source->type->start(source->state, err))
			return false;
	if (has_command && !gate_open(&recorder->command->gate, plan->command[0], err))
		return false;
	if (!output_start(recording->output, sink, recording->online_cpu_count, recording->whole_system,
	                  recording->times.start))
		return out_of_memory(err);
	announce_start(recorder);
	return true;
}

bool recorder_start(const struct plan *plan, struct launched_command *command, struct output_sink sink,
                    struct recorder **out, struct error *err)
{
	assert(plan->event_count > 0);
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	if (!recorder)
		return out_of_memory(err);
	recorder->recording.plan = plan;
	recorder->command = command;
	if (!start(recorder, sink, err)) {
		recorder_free(recorder);
		return false;
	}
	*out = recorder;
	return true;
}

bool recorder_add_probes(struct recorder *recorder, const struct plan *plan, struct error *err)
{
	uint32_t first_event = recorder->event_count;
	if (plan->event_count > recorder->event_capacity - first_event)
		return error_set(err, "the recording has too many events");
	add_event_states(recorder, plan);
	for_each_source(source, recorder)
		if (source->type->add_probes &&
		    !source->type->add_probes(source->state, plan, first_event, err))
			return false;
	return true;
}

/* A rest is no stall. The sample that ends one tells when the agent was wanted. */
static void watch_for_starvation(const struct live_recording *recording)
{
	output_watch_for_starvation(recording->output, recording->rest_ms ? monotonic_ns() : 0);
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
	struct live_recording *recording = &recorder->recording;
	bool ok = true;
	watch_for_starvation(recording);
	if (recording->times.end == UINT64_MAX)
		recording->times.end = monotonic_ns();
	for_each_source(source, recorder)
		ok &= source->type->stop(source->state, err);
	if (!recording->times.watching_since)
		notice("%s did not start", recording->plan->processes[0]);
	output_end(recording->output, recording->times.end);
	recorder_free(recorder);
	return ok;
}

size_t recorder_poll_fds(const struct recorder *recorder, struct pollfd *fds, size_t max)
{
	size_t count = 0;
	/* The rings of many CPUs could take every place, so one is kept for each later source. */
	max -= recorder->source_count;
	for_each_source(source, recorder)
		count += source->type->poll_fds(source->state, fds + count, ++max - count);
	return count;
}

/* In ns, of --duration; UINT64_MAX without one. */
static uint64_t time_left(const struct recorder *recorder)
{
	uint64_t duration = recorder->recording.plan->duration,
		 since = recorder->recording.times.watching_since;
	if (!duration)
		return UINT64_MAX;
	uint64_t elapsed = since ? monotonic_ns() - since : 0;
	return duration - MIN_OF(duration, elapsed);
}

int recorder_timeout_ms(const struct recorder *recorder)
{
	uint64_t left = time_left(recorder);
	int longest = recorder->recording.rest_ms ?: RECORDER_WORK_INTERVAL_MS;
	return left ? (int)MIN_OF(left / NS_PER_MS + 1, (uint64_t)longest) : 0;
}

static bool watched_have_ended(struct recorder *recorder)
{
	if (command_is_running(recorder->command))
		return false;
	bool command_sets_length =
		!list_is_empty(recorder->recording.plan->command) && !recorder->recording.watched_command;
	if (command_sets_length)
		return true;
	for_each_source(source, recorder)
		if (!source->type->has_ended(source->state))
			return false;
	return true;
}

static bool flush_if_due(struct recorder *recorder)
{
	uint64_t now = monotonic_ns();
	const struct plan *plan = recorder->recording.plan;
	bool has_hits = plan->probe_count || event_traits(plan->events[0].kind)->is_hit;
	uint64_t interval = has_hits ? HIT_FLUSH_INTERVAL : FLUSH_INTERVAL;
	if (now - recorder->last_flush < interval)
		return true;
	recorder->last_flush = now;
	return output_flush(recorder->recording.output);
}

static bool work_sources(struct recorder *recorder)
{
	struct live_recording *recording = &recorder->recording;
	uint64_t now = monotonic_ns();
	bool is_of_use = true;
	recording->rest_ms = recording->plan->output_path ? DETACHED_REST_MS : SHORT_REST_MS;
	if (now - recorder->last_news < QUIET_TIME)
		recording->rest_ms = 0;
	recording->has_news = false;
	for_each_source(source, recorder)
		is_of_use &= source->type->work(source->state);
	if (recording->has_news) {
		recorder->last_news = now;
		recording->rest_ms = 0;
	}
	return is_of_use;
}

bool recorder_work(struct recorder *recorder)
{
	watch_for_starvation(&recorder->recording);
	/* Asking clears the descriptors' readiness, so ask before taking the samples. */
	if (watched_have_ended(recorder))
		return false;
	bool is_of_use = work_sources(recorder);
	if (!flush_if_due(recorder)) {
		notice("the recording ends early: the board is out of memory");
		return false;
	}
	return is_of_use && time_left(recorder) > 0;
}
