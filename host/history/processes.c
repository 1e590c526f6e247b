#include "host/history/processes.h"

struct listed_thread {
	const struct profiled_process *process;
	size_t execs; /* Of its process. One more ends the thread. */
	bool has_exited;
};

static struct profiled_process *latest_with(const struct processes *processes, uint32_t pid)
{
	return map_get(&processes->scan.by_pid, pid, 0);
}

static struct profiled_process *add_process(struct processes *processes, uint32_t pid,
                                            enum process_start start, uint64_t time)
{
	const uint32_t *parent_pid = map_get(&processes->scan.announced_parents, pid, 0);
	struct profiled_process *process = must_calloc(1, sizeof(*process));
	*process = (struct profiled_process){ .input = history_last_input(processes->history),
		                              .pid = pid,
		                              .parent_pid = parent_pid ? *parent_pid : 0,
		                              .start = start,
		                              .life = { time, time },
		                              .earlier = latest_with(processes, pid) };
	if (process->earlier && process->earlier->live_threads)
		process->earlier->end = END_LOST;
	vec_push(&processes->all, process);
	map_put(&processes->scan.by_pid, pid, 0, process);
	return process;
}

static void note_name(struct profiled_process *process, uint32_t tid, struct thread_name name)
{
	process->passes |= name.passes;
	if (!process->names.count || (tid == process->pid && name.comm != process_name(process)))
		vec_push(&process->names, name.comm);
}

/* A thread is still sampled after its exit, and that does not prolong its life. */
static void note_thread(struct processes *processes, struct profiled_process *process, uint32_t tid,
                        struct thread_name name, uint64_t time, bool is_new)
{
	struct listed_thread *thread = map_get_or_new(&processes->scan.threads, tid, 0, sizeof(*thread));
	if (thread->process != process || thread->execs != process->execs || (is_new && thread->has_exited)) {
		*thread = (struct listed_thread){ process, process->execs, false };
		process->live_threads++;
	}
	if (!thread->has_exited)
		process->life.end = MAX_OF(process->life.end, time);
	note_name(process, tid, name);
}

static struct profiled_process *note_activity(struct processes *processes, uint32_t pid, uint32_t tid,
                                              const struct entry_thread *names, uint64_t time)
{
	struct profiled_process *process = latest_with(processes, pid);
	if (!process) {
		process = add_process(processes, pid,
		                      processes->scan.has_lost_tasks ? START_LOST : START_BEFORE, time);
		/* The first thread lives on, unless we are told otherwise. */
		note_thread(processes, process, pid, names->main_name, time, false);
		if (tid != pid && !map_get(&processes->scan.announced_parents, pid, 1)) {
			process->names.count = 0;
			note_name(process, tid, names->name);
		}
	}
	note_thread(processes, process, tid, names->name, time, false);
	return process;
}

static void take_announcement(struct processes *processes, const struct entry *entry)
{
	struct map *parents = &processes->scan.announced_parents;
	if (entry->task.parent_pid && entry->task.parent_pid != entry->task.pid)
		*(uint32_t *)map_get_or_new(parents, entry->task.pid, 0, sizeof(uint32_t)) =
			entry->task.parent_pid;
	if (entry->task.pid == entry->task.tid) /* The first thread has a name. */
		map_get_or_new(parents, entry->task.pid, 1, 1);
}

static void take_fork(struct processes *processes, const struct resolved_entry *resolved)
{
	const struct entry *entry = resolved->raw;
	uint32_t pid = entry->task.pid;
	struct profiled_process *parent = note_activity(
		processes, entry->task.parent_pid, entry->task.parent_tid, &resolved->parent, entry->time);
	struct profiled_process *process = parent;
	if (pid != parent->pid) {
		process = latest_with(processes, pid);
		/* One that started while the agent was attaching is told of first, and its fork later. */
		if (!process || process->start != START_BEFORE || process->life.start < entry->time ||
		    !process->live_threads || parent->start != START_BEFORE || parent->parent)
			process = add_process(processes, pid, START_FORK, entry->time);
		process->start = START_FORK;
		process->parent = parent;
		process->parent_pid = parent->pid;
	}
	note_thread(processes, process, entry->task.tid, resolved->thread.name, entry->time, true);
}

static void take_exec(struct processes *processes, const struct resolved_entry *resolved)
{
	const struct entry *entry = resolved->raw;
	struct profiled_process *process = latest_with(processes, entry->task.pid);
	if (!process || !process->live_threads) {
		process = add_process(processes, entry->task.pid, START_EXEC, entry->time);
		struct profiled_process *parent = latest_with(processes, process->parent_pid);
		if (parent && parent->live_threads)
			process->parent = parent;
	}
	process->execs++;
	process->live_threads = 0;
	note_thread(processes, process, entry->task.tid, resolved->thread.name, entry->time, true);
}

static void take_exit(struct processes *processes, const struct resolved_entry *resolved)
{
	const struct entry *entry = resolved->raw;
	struct profiled_process *process =
		note_activity(processes, entry->task.pid, entry->task.tid, &resolved->thread, entry->time);
	struct listed_thread *thread = map_get(&processes->scan.threads, entry->task.tid, 0);
	assert(thread);
	process->live_threads -= !thread->has_exited;
	thread->has_exited = true;
}

/* Our agent gives task records a ring of their own. perf keeps everything in one. */
static bool may_be_of_tasks(const struct overview *overview, enum loss_cause cause)
{
	return overview->machine.format_version != FORMAT_VERSION ||
	       (!loss_is_of_samples(cause) && !loss_is_of_switches(cause));
}

static void take_task_loss(struct processes *processes, uint64_t time)
{
	processes->lost_tasks = processes->scan.has_lost_tasks = true;
	processes->scan.last_loss = MAX_OF(processes->scan.last_loss, time);
}

/* A thread that has lost its id has exited, and must not pass for a new one that lives on. */
static void take_sign_of_life(struct processes *processes, uint32_t pid, uint32_t tid,
                              const struct resolved_entry *resolved)
{
	if (tid != RELEASED_TASK_ID)
		note_activity(processes, pid, tid, &resolved->thread, resolved->raw->time);
}

static bool take_entry(void *context, const struct resolved_entry *resolved, struct error *err)
{
	(void)err;
	struct processes *processes = context;
	const struct entry *entry = resolved->raw;
	bool *is_waking = processes->scan.is_waking;
	if (entry->kind == ENTRY_THREAD)
		take_announcement(processes, entry);
	else if (entry->kind == ENTRY_FORK)
		take_fork(processes, resolved);
	else if (entry->kind == ENTRY_EXEC)
		take_exec(processes, resolved);
	else if (entry->kind == ENTRY_EXIT)
		take_exit(processes, resolved);
	else if (entry->kind == ENTRY_RENAME)
		note_activity(processes, entry->task.pid, entry->task.tid, &resolved->thread, entry->time);
	else if (entry->kind == ENTRY_SWITCH)
		take_sign_of_life(processes, entry->change.pid, entry->change.tid, resolved);
	else if (entry->kind == ENTRY_EVENT && entry->event->index < MAX_EVENTS)
		is_waking[entry->event->index] =
			entry->event->kind == EVENT_WAKING || entry->event->kind == EVENT_SIGNALLING;
	/* A waker, or the sender of a signal, need not be a watched process. */
	else if (entry->kind == ENTRY_SAMPLE && entry->sample->event < MAX_EVENTS &&
	         !is_waking[entry->sample->event])
		take_sign_of_life(processes, entry->sample->pid, entry->sample->tid, resolved);
	else if (entry->kind == ENTRY_GAP ||
	         (entry->kind == ENTRY_LOSS && may_be_of_tasks(resolved->overview, entry->loss.cause)))
		take_task_loss(processes, entry->time);
	return true;
}

static bool take_event(void *context, const struct event *event, struct error *err)
{
	(void)err;
	struct processes *processes = context;
	if (!processes->scan.clock && event->info.kind == EVENT_SAMPLED && event_is_clock(event))
		processes->scan.clock = event;
	return true;
}

static bool take_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	(void)err;
	struct processes *processes = context;
	struct profiled_process *process = latest_with(processes, sample->raw->pid);
	if (process && sample->event == processes->scan.clock && !process->input->has_switches)
		process->cpu_ns += sample->raw->period;
	return true;
}

static void take_share(void *context, const struct share *share)
{
	struct share_sink sink = causes_sink(context);
	if (share->name.passes)
		sink.take(sink.context, share);
}

static void share_out_threads(struct processes *processes)
{
	const struct history_input *input = history_last_input(processes->history);
	interval_list shown = { 0 };
	vec_push(&shown, input->shown);
	vec_for_each(each, &processes->history->threads) {
		const struct history_thread *thread = *each;
		if (thread->input != input || !thread_has_spans(thread))
			continue;
		struct profiled_process *process = latest_with(processes, thread->pid);
		while (process && process->earlier && process->life.start > thread_lifetime(thread).start)
			process = process->earlier;
		if (process)
			share_out(processes->history, thread, &shown,
			          (struct share_sink){ take_share, &process->causes });
	}
	vec_free(&shown);
}

static void settle_life(const struct processes *processes, struct profiled_process *process)
{
	const struct process_scan *scan = &processes->scan;
	/* The agent follows tasks for a while before the recording starts. */
	if (process->life.start < process->input->start)
		process->start = START_BEFORE;
	if (process->start == START_BEFORE)
		process->life.start = process->input->start;
	bool exit_may_be_lost = scan->has_lost_tasks && scan->last_loss >= process->life.end;
	if (process->live_threads && process->end != END_LOST)
		process->end = exit_may_be_lost ? END_LOST : END_AFTER;
	if (process->end == END_AFTER)
		process->life.end = MAX_OF(process->life.end, process->input->end);
	if (process->life.end < process->life.start) {
		process->passes &= process->end != END_EXIT;
		process->life.end = process->life.start;
	}
	struct interval shown = process->input->shown;
	/* The idle task is no process; nor is the -1 of a task that has lost its id. */
	process->passes &= process->pid && process->pid != RELEASED_TASK_ID &&
	                   process->life.start < shown.end && process->life.end >= shown.start;
}

static void settle_cpu(const struct processes *processes, struct profiled_process *process)
{
	causes_sort(&process->causes);
	if (process->input->has_switches) {
		process->cpu_source =
			process->causes.by_state[SPAN_UNKNOWN] ? CPU_SOME_SWITCHES : CPU_SWITCHES;
		process->cpu_ns = process->causes.by_state[SPAN_RUNNING];
	} else if (processes->scan.clock) {
		process->cpu_source = CPU_SAMPLES;
	}
}

/* A damaged file may make a process its own ancestor. */
static void find_earlier_parent(const struct processes *processes, struct profiled_process *process)
{
	struct profiled_process *parent = latest_with(processes, process->parent_pid);
	while (parent && parent->earlier)
		parent = parent->earlier;
	if (process->parent || process->start == START_FORK || !parent || parent->start != START_BEFORE)
		return;
	const struct profiled_process *ancestor = parent;
	while (ancestor && ancestor != process)
		ancestor = ancestor->parent;
	if (!ancestor)
		process->parent = parent;
}

static void link_to_parent(struct profiled_process *process)
{
	struct profiled_process *parent = process->parent;
	process->is_orphan = parent && parent->end == END_EXIT && parent->life.end < process->life.end;
	if (!parent || !parent->passes || !process->passes) {
		process->parent = NULL;
		return;
	}
	process->next_sibling = parent->first_child;
	parent->first_child = process;
}

/* Without recursion, since a chain of forks may be of any length. */
static void list_tree(struct processes *processes, struct profiled_process *process)
{
	while (process) {
		process->index = processes->listed.count;
		process->depth = process->parent ? process->parent->depth + 1 : 0;
		vec_push(&processes->listed, process);
		struct profiled_process *next = process->first_child;
		for (; !next && process; process = process->parent)
			next = process->next_sibling;
		process = next;
	}
}

static void forget_scan(struct processes *processes)
{
	map_free(&processes->scan.by_pid);
	map_free_with_values(&processes->scan.threads);
	map_free_with_values(&processes->scan.announced_parents);
	processes->scan = (struct process_scan){ .first = processes->all.count };
}

static bool finish_input(void *context, const struct overview *overview, struct error *err)
{
	(void)overview, (void)err;
	struct processes *processes = context;
	struct profiled_process **all = processes->all.items;
	size_t first = processes->scan.first, past = processes->all.count;
	share_out_threads(processes);
	for (size_t i = first; i < past; i++) {
		settle_life(processes, all[i]);
		settle_cpu(processes, all[i]);
		find_earlier_parent(processes, all[i]);
	}
	for (size_t i = past; i-- > first;)
		link_to_parent(all[i]);
	for (size_t i = first; i < past; i++)
		if (all[i]->passes && !all[i]->parent)
			list_tree(processes, all[i]);
	forget_scan(processes);
	return true;
}

struct consumer processes_consumer(struct processes *processes)
{
	return (struct consumer){ .context = processes,
		                  .event = take_event,
		                  .sample = take_sample,
		                  .entry = take_entry,
		                  .finish = finish_input,
		                  .wants_names = NAMES_OF_PROCESSES };
}

void processes_free(struct processes *processes)
{
	forget_scan(processes);
	vec_for_each(process, &processes->all) {
		causes_free(&(*process)->causes);
		vec_free(&(*process)->names);
		free(*process);
	}
	vec_free(&processes->all);
	vec_free(&processes->listed);
}
