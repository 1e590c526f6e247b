#include "host/profile/thread_namer.h"

#include "host/base/escape.h"

const char *name_board(struct thread_namer *namer, const char *hostname, const char *path)
{
	const char *name = *hostname ? hostname : short_file_name(path);
	map_free(&namer->names_with_board);
	for (unsigned copy = 1;; copy++) {
		AUTO_FREE char *numbered = must_asprintf("%s#%u", name, copy);
		const char *board = intern(&namer->strings, copy > 1 ? numbered : name);
		bool is_taken = false;
		vec_for_each(input, &namer->overview->inputs)
			is_taken |= input->board == board;
		if (!is_taken)
			return board;
	}
}

const char *with_board(struct thread_namer *namer, const char *comm)
{
	if (!namer->overview->board)
		return comm;
	const char *name = map_get(&namer->names_with_board, key_of(comm), 0);
	if (name)
		return name;
	AUTO_FREE char *text = must_asprintf("%s:%s", namer->overview->board, comm);
	name = intern(&namer->strings, text);
	map_put(&namer->names_with_board, key_of(comm), 0, (void *)name);
	return name;
}

void note_thread_name(struct thread_namer *namer, const char *comm)
{
	if (namer->overview->filter->comms.count)
		intern(&namer->overview->thread_names, comm);
}

static struct thread_name name_of(struct thread_namer *namer, uint32_t pid, uint32_t tid)
{
	const char *comm = tasks_thread_name(namer->tasks, tid);
	note_thread_name(namer, comm);
	return (struct thread_name){ with_board(namer, comm),
		                     filter_passes_thread(namer->overview->filter, pid, tid, comm) };
}

static void name_thread(struct thread_namer *namer, enum entry_names wanted, struct entry_thread *thread,
                        uint32_t pid, uint32_t tid)
{
	thread->name = name_of(namer, pid, tid);
	if (wanted == NAMES_OF_PROCESSES)
		thread->main_name = pid == tid ? thread->name : name_of(namer, pid, pid);
}

void name_threads(struct thread_namer *namer, enum entry_names wanted, struct resolved_entry *resolved)
{
	const struct entry *entry = resolved->raw;
	switch (entry->kind) {
	case ENTRY_SAMPLE:
		name_thread(namer, wanted, &resolved->thread, entry->sample->pid, entry->sample->tid);
		resolved->thread.name.passes &=
			filter_passes_cpu(namer->overview->filter, entry->sample->cpu);
		break;
	case ENTRY_SWITCH:
		name_thread(namer, wanted, &resolved->thread, entry->change.pid, entry->change.tid);
		resolved->thread.name.passes &= filter_passes_cpu(
			namer->overview->filter,
			entry->change.kind <= SWITCH_PREEMPTED ? entry->change.cpu : UNKNOWN_CPU);
		break;
	case ENTRY_FORK:
	case ENTRY_EXEC:
	case ENTRY_RENAME:
	case ENTRY_EXIT:
		name_thread(namer, wanted, &resolved->thread, entry->task.pid, entry->task.tid);
		break;
	default:
		break;
	}
	if (entry->kind == ENTRY_FORK && wanted == NAMES_OF_PROCESSES)
		name_thread(namer, wanted, &resolved->parent, entry->task.parent_pid, entry->task.parent_tid);
}

void thread_namer_free(struct thread_namer *namer)
{
	map_free(&namer->names_with_board);
	interner_free(&namer->strings);
}
