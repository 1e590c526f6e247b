/* Who started each process, and how long it lived. */
#pragma once

#include "host/base/map.h"
#include "host/recording/recording.h"

/* It lasts while it is held, even after its id has gone to another process. */
struct lineage {
	uint32_t pid;
	const char *name;       /* Of its first thread, if that is known; else of another, or NULL. */
	struct lineage *parent; /* NULL unless the fork was seen. The times are known only with one. */
	uint64_t start, last_seen;
	bool has_exited;
	size_t holders;
};

/* A zeroed one is empty. */
struct lineages {
	struct map by_pid;
};

/* For an entry of a task. `name` is its thread's after it, and must outlive every lineage. */
void lineages_apply(struct lineages *lineages, const struct entry *entry, const char *name);
/* The process that has that id now, and was seen at `time`. */
struct lineage *lineages_meet(struct lineages *lineages, uint32_t pid, uint64_t time);
void lineages_free(struct lineages *lineages);

/* Both accept NULL. */
struct lineage *lineage_hold(struct lineage *lineage);
void lineage_release(struct lineage *lineage);
