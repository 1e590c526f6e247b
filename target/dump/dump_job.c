#include "target/dump/dump_job.h"

#include <time.h>

#include "arch/agent.h"
#include "target/dump/agent_streams.h"
#include "target/dump/stopping.h"

uint64_t own_cpu_time(void)
{
	struct timespec time = { 0 };
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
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

static bool visit_thread(void *context, uint32_t tid)
{
	struct thread_walk *walk = context;
	struct task_status status;
	if (!procfs_status(tid, &status) || status.pid == (uint32_t)getpid() ||
	    status.pid == (uint32_t)getppid())
		return true;
	bool is_first = !walk->has_view || walk->view.pid != status.pid;
	if (is_first) {
		if (walk->has_view)
			process_view_close(&walk->view);
		/* A process whose first thread has ended shows its memory only through another. */
		uint32_t other = status.is_dead ? living_thread_of(status.pid) : 0;
		process_view_open(&walk->view, other ?: tid);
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
		say_refused(err.text);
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
