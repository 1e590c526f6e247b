#include "host/process/lineage.h"

struct lineage *lineage_hold(struct lineage *lineage)
{
	if (lineage)
		lineage->holders++;
	return lineage;
}

void lineage_release(struct lineage *lineage)
{
	while (lineage && !--lineage->holders) {
		struct lineage *parent = lineage->parent;
		free(lineage);
		lineage = parent;
	}
}

struct lineage *lineages_meet(struct lineages *lineages, uint32_t pid, uint64_t time)
{
	struct lineage *lineage = map_get_or_new(&lineages->by_pid, pid, 0, sizeof(*lineage));
	lineage->pid = pid;
	lineage->holders = MAX_OF(lineage->holders, 1);
	lineage->last_seen = MAX_OF(lineage->last_seen, time);
	return lineage;
}

void lineages_apply(struct lineages *lineages, const struct entry *entry, const char *name)
{
	uint32_t pid = entry->task.pid;
	bool is_new = entry->kind == ENTRY_FORK && pid != entry->task.parent_pid;
	if (is_new)
		lineage_release(map_remove(&lineages->by_pid, pid, 0));
	struct lineage *lineage = lineages_meet(lineages, pid, entry->kind == ENTRY_THREAD ? 0 : entry->time);
	if (is_new) {
		lineage->parent = lineage_hold(lineages_meet(lineages, entry->task.parent_pid, entry->time));
		lineage->start = entry->time;
	}
	if (name && (pid == entry->task.tid || !lineage->name))
		lineage->name = name;
	if (pid == entry->task.tid && entry->kind != ENTRY_THREAD)
		lineage->has_exited = entry->kind == ENTRY_EXIT;
}

void lineages_free(struct lineages *lineages)
{
	map_for_each(entry, &lineages->by_pid)
		lineage_release(entry->value);
	map_free(&lineages->by_pid);
}
