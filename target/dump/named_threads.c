#include "target/dump/named_threads.h"

#include "common/parse.h"
#include "target/base/procfs.h"

bool named_threads_include(const struct named_threads *threads, uint64_t id)
{
	for (size_t i = 0; i < named_thread_count(threads); i++)
		if (named_thread(threads, i) == id)
			return true;
	return false;
}

void named_threads_add(struct named_threads *threads, uint32_t id)
{
	if (!named_threads_include(threads, id))
		buffer_bytes(&threads->tids, &id, sizeof(id));
}

struct thread_search {
	struct named_threads *threads;
	const char *name;
	bool has_found;
};

static bool add_thread(void *context, uint32_t tid)
{
	struct thread_search *search = context;
	search->has_found = true;
	named_threads_add(search->threads, tid);
	return true;
}

static bool add_if_named(void *context, uint32_t pid)
{
	struct thread_search *search = context;
	if (procfs_has_name(pid, search->name))
		procfs_each_thread(pid, add_thread, search);
	return true;
}

static bool add_named(struct named_threads *threads, const char *name, bool is_thread, struct error *err)
{
	struct thread_search search = { threads, name, false };
	struct task_status status;
	uint64_t id;
	bool is_number = parse_decimal(name, &id);
	if (!is_number)
		procfs_each_process(add_if_named, &search);
	else if (id > INT32_MAX || !procfs_status((uint32_t)id, &status))
		search.has_found = false;
	else if (is_thread)
		add_thread(&search, (uint32_t)id);
	else
		procfs_each_thread(status.pid, add_thread, &search);
	return search.has_found ||
	       error_set(err, "no %s %s %s is running on the board; 'ps' there lists them",
	                 is_thread ? "thread" : "process", is_number ? "with id" : "named", name);
}

bool named_threads_find(struct named_threads *threads, const struct plan *plan, uint32_t command,
                        struct error *err)
{
	if (command)
		buffer_bytes(&threads->tids, &command, sizeof(command));
	for (const char **name = plan->processes; !list_is_empty(name); name++)
		if (!add_named(threads, *name, false, err))
			return false;
	for (const char **name = plan->threads; !list_is_empty(name); name++)
		if (!add_named(threads, *name, true, err))
			return false;
	return !threads->tids.failed || error_set(err, "the board is out of memory");
}

static bool note_if_alive(void *living, uint32_t tid)
{
	struct task_status status;
	if (!procfs_status(tid, &status) || status.is_dead)
		return true;
	*(uint32_t *)living = tid;
	return false;
}

uint32_t living_thread_of(uint32_t tid)
{
	uint32_t living = 0;
	procfs_each_thread(tid, note_if_alive, &living);
	return living;
}

bool named_threads_have_ended(const struct named_threads *threads)
{
	for (size_t i = 0; i < named_thread_count(threads); i++)
		if (living_thread_of(named_thread(threads, i)))
			return false;
	return named_thread_count(threads) > 0;
}
