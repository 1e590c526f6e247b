/* The processes whose memory is watched. */
#pragma once

#include "common/format/heap_record.h"
#include "target/memory/heap_reader.h"

struct resident_memory {
	uint64_t resident, anonymous, swapped; /* In KiB. */
};

/* After an exec, a process is a new one of these. */
struct watched_process {
	struct watched_process *next;
	uint32_t pid;
	char name[TASK_NAME_SIZE];
	struct heap_reader *reader;                                 /* NULL unless its library is heard. */
	struct buffer anonymous_maps;                               /* See anonymous_maps.h. */
	uint32_t lost_allocations, lost_unmaps, unwatched_children; /* As far as they have been told. */
	struct resident_memory memory;
	uint64_t last_seen;
	uint64_t pages, pages_of_same_program; /* Its size when last seen, and when it had not called exec. */
	bool expects_library;                  /* The user named it. */
	enum heap_remark if_silent;            /* Why its library may not be heard; or REMARK_COUNT. */
	bool has_ended, end_is_told;
	enum heap_ending ending;
};

#define for_each_watched(process, first)                                                                     \
	for (struct watched_process *process = first; process; (process) = (process)->next)

/* One that has not ended; or NULL. */
struct watched_process *watched_find(struct watched_process *first, uint32_t pid);
/* At the end of the list. NULL if memory has run out. */
struct watched_process *watched_add(struct watched_process **first, uint32_t pid);
/* Frees those whose end has been told. */
void watched_sweep(struct watched_process **first);

/* Before any of them can die. */
void watch_for_oom_killer(void);
/* Notes its end, if it has ended. */
void watched_check(struct watched_process *process);
/* After watched_check(). Ends it, and adds the new program, if that has not answered by itself. */
void watched_check_exec(struct watched_process *process);
/* Returns whether it has changed. */
bool watched_read_memory(struct watched_process *process);
