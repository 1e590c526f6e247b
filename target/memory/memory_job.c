#include "target/memory/memory_job.h"

#include <signal.h>
#include <string.h>

#include "common/io.h"
#include "target/dump/agent_streams.h"
#include "target/dump/dump_job.h"
#include "target/memory/batch.h"
#include "target/memory/inviting.h"
#include "target/memory/merge.h"

/* Ticks come often at first, for the sake of short programs. */
#define MAX_CHECKS_A_ROUND 16
#define SHORTEST_TICK (20 * NS_PER_MS)
#define SHORTEST_HEAP_TICK (200 * NS_PER_MS)
#define LONGEST_TICK (500 * NS_PER_MS)
#define TICKS_IN_ELAPSED_TIME 50
#define SEARCH_INTERVAL (500 * NS_PER_MS)
#define FLUSH_AGE (400 * NS_PER_MS)
#define EXIT_PAUSE_MS 50
#define STAT_PARENT_FIELD 4

struct memory_job {
	struct plan plan;
	bool reads_memory, hears_libraries, has_seen_any;
	struct invitations invitations;
	struct watched_process *processes;
	uint64_t start, next_tick, next_search;
};

static bool is_awaited(const struct memory_job *job, uint32_t pid)
{
	for (const char **name = job->plan.processes; job->plan.awaits_processes && !list_is_empty(name);
	     name++)
		if (procfs_has_name(pid, *name))
			return true;
	return false;
}

static bool add_if_wanted(void *context, uint32_t pid)
{
	struct memory_job *job = context;
	if (watched_find(job->processes, pid) || pid == (uint32_t)getpid() || pid == (uint32_t)getppid())
		return true;
	bool is_named = is_awaited(job, pid);
	bool is_wanted = is_named || job->plan.whole_system ||
	                 (job->reads_memory &&
	                  watched_find(job->processes, (uint32_t)procfs_stat_field(pid, STAT_PARENT_FIELD)));
	/* Kernel threads and zombies have no memory. */
	struct watched_process trial = { .pid = pid };
	struct watched_process *process =
		is_wanted && watched_read_memory(&trial) ? watched_add(&job->processes, pid) : NULL;
	if (process)
		process->expects_library = is_named && job->hears_libraries;
	return true;
}

/* A daemon's parent may end before its child has been heard. */
static bool add_if_invited(void *context, uint32_t pid)
{
	struct memory_job *job = context;
	if (!watched_find(job->processes, pid) && invitations_include(&job->invitations, pid))
		watched_add(&job->processes, pid);
	return true;
}

/* Fails if none of them can be woken. */
static bool wake_libraries(struct memory_job *job, struct error *err)
{
	bool has_woken = false, has_failed = false;
	for_each_watched(process, job->processes) {
		if (!process->expects_library || process->reader || process->has_ended)
			continue;
		process->expects_library = invitations_wake(&job->invitations, process, err);
		has_woken |= process->expects_library;
		has_failed |= !process->expects_library;
	}
	return has_woken || !has_failed;
}

static bool find_processes(struct memory_job *job, uint32_t command, struct error *err)
{
	struct named_threads threads = { 0 };
	if (job->plan.awaits_processes)
		return true;
	bool ok = named_threads_find(&threads, &job->plan, command, err);
	for (size_t i = 0; ok && i < named_thread_count(&threads); i++) {
		struct task_status status;
		if (!procfs_status(named_thread(&threads, i), &status) ||
		    watched_find(job->processes, status.pid))
			continue;
		struct watched_process *process = watched_add(&job->processes, status.pid);
		if (!process || !job->hears_libraries)
			continue;
		process->expects_library = !command;
		process->if_silent = REMARK_NO_LIBRARY;
		if (command) /* It is still a copy of the agent. */
			strcpy(process->name, "The command");
	}
	buffer_free(&threads.tids);
	return ok && wake_libraries(job, err);
}

static void take_answers(struct memory_job *job)
{
	if (job->hears_libraries)
		invitations_take_answers(&job->invitations, &job->processes);
}

static void read_memory(struct memory_job *job, uint64_t now)
{
	for_each_watched(process, job->processes)
		if (watched_read_memory(process))
			BATCH_ITEM(process, ITEM_MEMORY, now, process->memory.resident,
			           process->memory.anonymous, process->memory.swapped);
}

static size_t count_readers(const struct memory_job *job)
{
	size_t count = 0;
	for_each_watched(process, job->processes)
		count += process->reader != NULL;
	return count;
}

/* One that has ended may have answered just before, and one that answers may have ended. */
static void check_processes(struct memory_job *job, bool is_tick)
{
	for (int round = 0; round < MAX_CHECKS_A_ROUND; round++) {
		size_t known = count_readers(job);
		for_each_watched(process, job->processes) {
			if (is_tick || process->reader)
				watched_check(process);
			if (is_tick)
				watched_check_exec(process);
		}
		take_answers(job);
		if (count_readers(job) == known)
			return;
	}
}

static void work(struct memory_job *job)
{
	uint64_t now = monotonic_ns();
	bool is_tick = now >= job->next_tick;
	take_answers(job);
	if (now >= job->next_search && (job->reads_memory || job->plan.awaits_processes)) {
		procfs_each_process(add_if_wanted, job);
		job->next_search = now + SEARCH_INTERVAL;
	}
	if (is_tick)
		wake_libraries(job, &(struct error){ 0 });
	check_processes(job, is_tick);
	job->has_seen_any |= job->processes != NULL;
	merge_round(job->processes, now);
	watched_sweep(&job->processes);
	if (!is_tick)
		return;
	if (job->reads_memory)
		read_memory(job, now);
	uint64_t pause = job->plan.whole_system ? LONGEST_TICK : (now - job->start) / TICKS_IN_ELAPSED_TIME;
	job->next_tick = now + MIN_OF(MAX_OF(pause, job->reads_memory ? SHORTEST_TICK : SHORTEST_HEAP_TICK),
	                              LONGEST_TICK);
}

static bool has_more_to_watch(struct memory_job *job)
{
	if (job->plan.whole_system || job->plan.awaits_processes)
		return true;
	if (!job->processes && job->hears_libraries) {
		procfs_each_process(add_if_invited, job);
		take_answers(job);
	}
	return job->processes;
}

static void wait_for_work(const struct memory_job *job)
{
	struct pollfd fds[1 + ARRAY_LEN(job->invitations.fds)] = { { .fd = STDIN_FILENO } };
	memcpy(fds + 1, job->invitations.fds, sizeof(job->invitations.fds));
	uint64_t now = monotonic_ns();
	int ms = (int)((job->next_tick - MIN_OF(job->next_tick, now)) / NS_PER_MS) + 1;
	for_each_watched(process, job->processes)
		if (process->reader && process->reader->header->has_exited)
			ms = MIN_OF(ms, EXIT_PAUSE_MS);
	poll(fds, 1 + job->invitations.fd_count, ms);
}

static void finish(struct memory_job *job)
{
	take_answers(job);
	check_processes(job, true);
	for_each_watched(process, job->processes) {
		if (!process->reader || process->has_ended)
			continue;
		process->reader->header->is_open = false;
		process->has_ended = heap_reader_is_abandoned(process->reader);
		process->ending = ENDING_EXEC;
	}
	if (job->reads_memory)
		read_memory(job, 0);
	merge_round(job->processes, UINT64_MAX);
	for_each_watched(process, job->processes) {
		if (!process->end_is_told && process->if_silent != REMARK_COUNT)
			BATCH_ITEM(process, ITEM_REMARK, 0, process->if_silent, 1);
		process->end_is_told = true;
	}
	watched_sweep(&job->processes);
	if (job->has_seen_any)
		BATCH_ITEM(&(struct watched_process){ 0 }, ITEM_COST, 0, own_cpu_time() / NS_PER_US);
	batch_flush(0);
}

static bool read_question(struct cursor *question, struct memory_job *job, uint32_t *command)
{
	uint64_t event_index = cursor_varint(question);
	job->reads_memory = cursor_varint(question);
	struct cursor invitation = cursor_blob(question);
	if (!read_input(command, sizeof(*command)) || !plan_read(question, &job->plan))
		return false;
	job->hears_libraries = invitation.size == sizeof(struct heap_invitation);
	if (job->hears_libraries)
		memcpy(&job->invitations.invitation, invitation.data, invitation.size);
	if (job->hears_libraries && job->plan.awaits_processes)
		job->invitations.awaited_names = job->plan.processes;
	batch_start(event_index, job->plan.events);
	return true;
}

void serve_memory(struct cursor *question)
{
	struct memory_job job = { .start = monotonic_ns() };
	uint32_t command;
	struct error err;
	signal(SIGPIPE, SIG_IGN); /* The libraries must be let go, also when the agent has died. */
	if (!read_question(question, &job, &command))
		return;
	watch_for_oom_killer();
	if ((job.hears_libraries && !invitations_open(&job.invitations, &err)) ||
	    !find_processes(&job, command, &err)) {
		say_refused(err.text);
	} else {
		say_ready();
		job.next_tick = monotonic_ns() + SHORTEST_TICK; /* A command is still a copy of the agent. */
		/* The first record goes at once, since it tells that an awaited program has started. */
		for (uint64_t age = 0; !is_asked_to_end() && has_more_to_watch(&job) && batch_flush(age);) {
			age = job.has_seen_any ? FLUSH_AGE : 0;
			wait_for_work(&job);
			work(&job);
		}
		finish(&job);
	}
	invitations_close(&job.invitations);
}
