/* Copies every thread once, for `stacks`. */
#include "common/io.h"
#include "target/dump/agent_streams.h"
#include "target/dump/dump_job.h"

struct snapshot {
	const struct dump_job *job;
	bool lacks_first;
	struct buffer switches; /* Of each thread of this process before any was copied: a switch_count. */
	const struct process_view *view;
};

struct switch_count {
	uint64_t tid, count;
};

static bool count_switches(void *context, uint32_t tid)
{
	struct snapshot *snapshot = context;
	const struct switch_count entry = {
		tid, thread_look(&(struct process_view){ .pid = snapshot->view->pid }, tid).switches
	};
	buffer_bytes(&snapshot->switches, &entry, sizeof(entry));
	return true;
}

/* Threads are copied one by one. Only those that all waited throughout can be said to wait for each other. */
static bool is_stuck(const struct snapshot *snapshot, uint32_t tid, const struct thread_look *look)
{
	const struct switch_count *before = (const struct switch_count *)snapshot->switches.data;
	for (size_t i = 0; i < snapshot->switches.size / sizeof(*before); i++)
		if (before[i].tid == tid)
			return look->stands_still && before[i].count == look->switches;
	return false;
}

static bool dump_thread(void *context, struct process_view *view, uint32_t tid, bool is_first)
{
	struct snapshot *snapshot = context;
	const struct dump_job *job = snapshot->job;
	struct thread_dump dump;
	struct thread_look look;
	if (is_first) {
		snapshot->lacks_first = true;
		snapshot->view = view;
		buffer_clear(&snapshot->switches);
		procfs_each_thread(view->pid, count_switches, snapshot);
	}
	if (!dump_live_thread(&dump, view, tid, job->rules, job->event->stack_size, &look))
		return true;
	dump.facts[DUMP_FLAGS] |= snapshot->lacks_first ? DUMP_IS_FIRST : 0;
	dump.facts[DUMP_FLAGS] |= is_stuck(snapshot, tid, &look) ? DUMP_IS_STUCK : 0;
	snapshot->lacks_first = false;
	return send_live_dump(job, &dump, view, monotonic_ns(), 1) && !is_asked_to_end();
}

void dump_all_threads(struct dump_job *job)
{
	say_ready();
	struct snapshot snapshot = { .job = job };
	each_job_thread(job, dump_thread, &snapshot);
	buffer_free(&snapshot.switches);
}
