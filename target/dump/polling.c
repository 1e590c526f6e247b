/* Sampling for a kernel with no perf events: at each tick, every thread that runs or could is stopped. */
#include "common/io.h"
#include "target/base/small_libc.h"
#include "target/dump/agent_streams.h"
#include "target/dump/dump_job.h"
#include "target/dump/stopping.h"

#define SEARCH_INTERVAL (250 * NS_PER_MS)
#define LONGEST_PAUSE (100 * NS_PER_MS)
#define STAT_PARENT_FIELD 4

struct polling {
	struct dump_job *job;
	struct named_threads processes; /* Whose every thread and child is watched. */
	uint64_t period;
	bool has_failed;
};

static bool add_if_descendant(void *context, uint32_t pid)
{
	struct polling *polling = context;
	if (polling->job->plan.whole_system ||
	    named_threads_include(&polling->processes, procfs_stat_field(pid, STAT_PARENT_FIELD)))
		named_threads_add(&polling->processes, pid);
	return true;
}

static void drop_ended(struct named_threads *list)
{
	size_t count = named_thread_count(list);
	list->tids.size = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t id = named_thread(list, i);
		if (living_thread_of(id))
			named_threads_add(list, id);
	}
}

static bool sample_if_running(void *context, uint32_t tid)
{
	struct polling *polling = context;
	struct task_status status;
	if (!procfs_status(tid, &status) || !status.is_active || status.pid == (uint32_t)getpid() ||
	    status.pid == (uint32_t)getppid())
		return true;
	AUTO_PROCESS_VIEW struct process_view view;
	process_view_open(&view, tid);
	struct thread_dump dump = { .tid = tid };
	copy_text(dump.name, sizeof(dump.name), status.name);
	/* It may have gone to sleep while its mappings were read. */
	struct thread_look look = thread_look(&view, tid);
	if (look.state != 'R' || !thread_may_be_stopped(&view, tid, &look, polling->job->rules) ||
	    !stop_and_copy(&dump, &view, polling->job->event->stack_size))
		return true;
	dump.facts[DUMP_OWN_CPU_NS] = own_cpu_time();
	polling->has_failed = !send_live_dump(polling->job, &dump, &view, monotonic_ns(), polling->period);
	return !polling->has_failed;
}

static void take_samples(struct polling *polling)
{
	for (size_t i = 0; i < named_thread_count(&polling->processes); i++)
		procfs_each_thread(named_thread(&polling->processes, i), sample_if_running, polling);
	for (size_t i = 0; i < named_thread_count(&polling->job->threads); i++)
		sample_if_running(polling, named_thread(&polling->job->threads, i));
}

/* With -t, the threads stay as they are. Returns the text of a refusal, or NULL. */
static const char *find_processes(struct polling *polling)
{
	struct named_threads *threads = &polling->job->threads;
	for (size_t i = 0; i < named_thread_count(threads); i++) {
		AUTO_PROCESS_VIEW struct process_view view;
		process_view_open(&view, named_thread(threads, i));
		if (view.is_forbidden)
			return "this user may not stop that process; log in as root, or use --sudo";
		if (thread_look(&view, view.tid).is_debugged)
			return "that process is being debugged, so it cannot be stopped";
		if (list_is_empty(polling->job->plan.threads))
			named_threads_add(&polling->processes, view.pid);
	}
	if (list_is_empty(polling->job->plan.threads))
		threads->tids.size = 0;
	return NULL;
}

void poll_running_threads(struct dump_job *job)
{
	struct polling polling = { job, .period = NS_PER_S / MAX_OF(job->event->frequency, 1) };
	const char *refusal = find_processes(&polling);
	if (refusal)
		say_refused(refusal);
	else
		say_ready();
	for (uint64_t next = monotonic_ns() + polling.period, next_search = 0;
	     !refusal && !polling.has_failed && !is_asked_to_end();) {
		uint64_t now = monotonic_ns();
		if (now >= next_search) {
			next_search = now + SEARCH_INTERVAL;
			procfs_each_process(add_if_descendant, &polling);
			drop_ended(&polling.processes);
			drop_ended(&job->threads);
			if (!polling.processes.tids.size && !job->threads.tids.size)
				break;
		}
		if (now >= next) {
			take_samples(&polling);
			/* However many threads run, the board gets at least half of the time to itself. */
			uint64_t end = monotonic_ns();
			next = MAX_OF(next + polling.period, end + (end - now));
		}
		now = monotonic_ns();
		stopping_pause(MIN_OF(next - MIN_OF(next, now), LONGEST_PAUSE));
	}
	buffer_free(&polling.processes.tids);
}
