#include "host/process/tasks.h"

#include <stdio.h>

static struct address_space *space_of(struct tasks *tasks, uint32_t pid)
{
	return map_get_or_new(&tasks->spaces, pid, 0, sizeof(struct address_space));
}

static void drop_spaces(struct map *spaces)
{
	map_for_each(entry, spaces)
		address_space_clear(entry->value);
	map_free_with_values(spaces);
}

static const char *name_thread(struct tasks *tasks, uint32_t tid, const char *name)
{
	char numbered[16];
	bool is_named = name && *name;
	if (tid == RELEASED_TASK_ID) {
		name = "[exiting]";
	} else if (!is_named && !tid) {
		name = "swapper";
	} else if (!is_named) {
		snprintf(numbered, sizeof(numbered), ":%u", tid);
		name = numbered;
	}
	name = intern(&tasks->names, name);
	map_put(&tasks->thread_names, tid, 0, (void *)name);
	return name;
}

static void apply_fork(struct tasks *tasks, const struct entry *entry)
{
	name_thread(tasks, entry->task.tid, map_get(&tasks->thread_names, entry->task.parent_tid, 0));
	if (entry->task.pid == entry->task.parent_pid)
		return;
	struct address_space *child = space_of(tasks, entry->task.pid);
	address_space_clear(child);
	vec_for_each(mapping, &tasks_address_space(tasks, entry->task.parent_pid)->mappings)
		vec_push(&child->mappings, *mapping);
}

static void apply_mapping(struct tasks *tasks, const struct mapping_entry *entry)
{
	struct module *module = module_set_get(&tasks->modules, entry->path, &entry->identity);
	struct map *spaces = entry->is_of_heap ? &tasks->heap_spaces : &tasks->spaces;
	address_space_map(map_get_or_new(spaces, entry->pid, 0, sizeof(struct address_space)),
	                  (struct mapping){ entry->start, entry->end, entry->file_offset, module });
}

/* An exit changes nothing: a thread is still sampled on its way out, and a fork resets a reused id. */
void tasks_apply(struct tasks *tasks, const struct entry *entry)
{
	switch (entry->kind) {
	case ENTRY_MACHINE:
		tasks->keeps_lineages = entry->machine->whole_system.cpu_count;
		break;
	case ENTRY_VDSO:
		module_set_add_vdso(&tasks->modules, entry->vdso.bytes, entry->vdso.size);
		break;
	case ENTRY_SEGMENT:
		drop_spaces(&tasks->spaces);
		break;
	case ENTRY_HEAP:
		if (entry->heap.kind == HEAP_RECORD_BEGINS)
			drop_spaces(&tasks->heap_spaces);
		break;
	case ENTRY_FORK:
		apply_fork(tasks, entry);
		break;
	case ENTRY_EXEC:
		address_space_clear(space_of(tasks, entry->task.pid));
		name_thread(tasks, entry->task.tid, entry->task.name);
		break;
	case ENTRY_THREAD:
	case ENTRY_RENAME:
		name_thread(tasks, entry->task.tid, entry->task.name);
		break;
	case ENTRY_MAPPING:
		apply_mapping(tasks, &entry->mapping);
		break;
	default:
		break;
	}
	if (tasks->keeps_lineages && entry->kind >= ENTRY_THREAD && entry->kind <= ENTRY_EXIT)
		lineages_apply(&tasks->lineages, entry, tasks_known_name(tasks, entry->task.tid));
}

void tasks_forget(struct tasks *tasks)
{
	lineages_free(&tasks->lineages);
	drop_spaces(&tasks->spaces);
	drop_spaces(&tasks->heap_spaces);
	map_free(&tasks->thread_names);
}

void tasks_free(struct tasks *tasks)
{
	tasks_forget(tasks);
	interner_free(&tasks->names);
	module_set_free(&tasks->modules);
}

static const struct address_space empty_space;

const struct address_space *tasks_address_space(const struct tasks *tasks, uint32_t pid)
{
	return map_get(&tasks->spaces, pid, 0) ?: &empty_space;
}

const struct address_space *tasks_space_of_sample(const struct tasks *tasks, const struct sample *sample)
{
	return map_get(sample->is_of_heap ? &tasks->heap_spaces : &tasks->spaces, sample->pid, 0)
	               ?: &empty_space;
}

const char *tasks_known_name(const struct tasks *tasks, uint32_t tid)
{
	return map_get(&tasks->thread_names, tid, 0);
}

const char *tasks_thread_name(struct tasks *tasks, uint32_t tid)
{
	const char *name = map_get(&tasks->thread_names, tid, 0);
	return name ?: name_thread(tasks, tid, NULL);
}
