/* The board's threads and processes, as of the last entry applied. */
#pragma once

#include "host/process/address_space.h"
#include "host/process/lineage.h"

/* Set `modules.store`, and zero the rest. */
struct tasks {
	struct module_set modules;
	struct map spaces;       /* By pid. */
	struct map heap_spaces;  /* The same, as the last heap record has them. */
	struct map thread_names; /* By tid. */
	struct interner names;
	struct lineages lineages;
	bool keeps_lineages; /* Only of a whole system. */
};

/* Ignores the kinds of entry that say nothing of tasks. */
void tasks_apply(struct tasks *tasks, const struct entry *entry);
/* Forgets every thread and process. Modules and names stay valid. */
void tasks_forget(struct tasks *tasks);
void tasks_free(struct tasks *tasks);

/* Valid until the next entry is applied. Empty for an unknown process. */
const struct address_space *tasks_address_space(const struct tasks *tasks, uint32_t pid);
const struct address_space *tasks_space_of_sample(const struct tasks *tasks, const struct sample *sample);
/* Interned, and valid until tasks_free. A thread that was never named is ":TID", or "[exiting]". */
const char *tasks_thread_name(struct tasks *tasks, uint32_t tid);
/* The same, but NULL for a thread that the recording has not named. */
const char *tasks_known_name(const struct tasks *tasks, uint32_t tid);
