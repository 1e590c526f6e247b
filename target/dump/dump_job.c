#include "target/dump/dump_job.h"

#include <poll.h>
#include <string.h>
#include <time.h>

#include "arch/agent.h"
#include "common/io.h"
#include "target/dump/input.h"
#include "target/dump/stopping.h"

void say_ready(void)
{
	write_all(STDOUT_FILENO, "", 1);
}

uint64_t own_cpu_time(void)
{
	struct timespec time = { 0 };
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

bool is_asked_to_end(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };
	return poll(&input, 1, 0) > 0;
}

bool send_live_dump(const struct dump_job *job, const struct thread_dump *dump, struct process_view *view,
                    uint64_t time, uint64_t period)
{
	AUTO_BUFFER struct buffer rest = { 0 };
	AUTO_BUFFER struct buffer vdso = { 0 };
	dump_write(&rest, dump, view, job->event->stack_mode);
	if (view->registers != agent_registers && dump_write_vdso(&vdso, view))
		send_record(RECORD_VDSO, cursor_over(vdso.data, vdso.size));
	return !rest.failed && send_dump(&(struct dump_head){ job->event_index, time, .period = period },
	                                 cursor_over(rest.data, rest.size));
}

struct thread_walk {
	thread_visitor *visit;
	void *context;
	struct process_view view;
	bool has_view, has_stopped;
};

/* A process whose first thread has ended shows its memory only through another. */
static bool find_living_thread(void *found, uint32_t tid)
{
	struct task_status status;
	*(uint32_t *)found = tid;
	return !procfs_status(tid, &status) || status.is_dead;
}

static bool visit_thread(void *context, uint32_t tid)
{
	struct thread_walk *walk = context;
	struct task_status status;
	if (!procfs_status(tid, &status) || status.pid == (uint32_t)getpid() ||
	    status.pid == (uint32_t)getppid())
		return true;
	bool is_first = !walk->has_view || walk->view.pid != status.pid;
	if (is_first) {
		uint32_t living = tid;
		if (walk->has_view)
			process_view_close(&walk->view);
		if (status.is_dead)
			procfs_each_thread(status.pid, find_living_thread, &living);
		process_view_open(&walk->view, living);
		walk->has_view = true;
	}
	walk->has_stopped = !walk->visit(walk->context, &walk->view, tid, is_first);
	return !walk->has_stopped;
}

static bool visit_process(void *context, uint32_t pid)
{
	procfs_each_thread(pid, visit_thread, context);
	return !((struct thread_walk *)context)->has_stopped;
}

void each_job_thread(const struct dump_job *job, thread_visitor *visit, void *context)
{
	struct thread_walk walk = { visit, .context = context };
	if (job->plan.whole_system)
		procfs_each_process(visit_process, &walk);
	for (size_t i = 0; !walk.has_stopped && i < named_thread_count(&job->threads); i++)
		visit_thread(&walk, named_thread(&job->threads, i));
	if (walk.has_view)
		process_view_close(&walk.view);
}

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

void serve_dumps(struct cursor *question)
{
	struct dump_job job = { .event_index = cursor_varint(question) };
	job.rules = cursor_blob(question);
	uint32_t command;
	struct error err;
	if (!read_input(&command, sizeof(command)) || !plan_read(question, &job.plan) ||
	    !job.plan.event_count)
		return;
	job.event = job.plan.events;
	if (!named_threads_find(&job.threads, &job.plan, command, &err)) {
		write_all(STDOUT_FILENO, err.text, strlen(err.text));
		return;
	}
	stopping_prepare(job.rules);
	if (job.event->kind == EVENT_FIRST_WAIT)
		dump_first_waits(&job);
	else if (job.event->kind == EVENT_POLLED)
		poll_running_threads(&job);
	else
		dump_all_threads(&job);
	stopping_pause(0);
}
