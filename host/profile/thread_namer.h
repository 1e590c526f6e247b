/* The names under which consumers see boards and threads. They last until the namer is freed. */
#pragma once

#include "host/process/tasks.h"
#include "host/profile/consumer.h"

/* Set the first two, which must outlive it, and zero the rest. */
struct thread_namer {
	struct tasks *tasks;
	struct overview *overview;

	struct interner strings;
	struct map names_with_board; /* By a thread's own name. */
};

/* At the start of each of several inputs. No earlier one has that name. */
const char *name_board(struct thread_namer *namer, const char *hostname, const char *path);
/* With several inputs, a thread's name starts with its board's. */
const char *with_board(struct thread_namer *namer, const char *comm);
/* Adds it to the overview's `thread_names`. */
void note_thread_name(struct thread_namer *namer, const char *comm);
/* Fills in the entry's thread and parent. */
void name_threads(struct thread_namer *namer, enum entry_names wanted, struct resolved_entry *resolved);
void thread_namer_free(struct thread_namer *namer);
