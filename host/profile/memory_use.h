/* What heap records say of whole processes: their resident memory, their ends, and remarks. */
#pragma once

#include "common/format/heap_record.h"
#include "host/base/intern.h"
#include "host/base/vec.h"
#include "host/profile/filter.h"
#include "host/recording/recording.h"

#define MOST_MEMORY_READINGS 512

struct memory_reading {
	uint64_t elapsed; /* Since the start of its recording, in ns. */
	uint64_t resident, anonymous, swapped;
};

/* After an exec, a process may be a new one of these. */
struct process_memory {
	size_t input; /* How many came before its own. */
	uint32_t pid;
	const char *name;
	VEC(struct memory_reading) readings; /* Thinned out as they pass MOST_MEMORY_READINGS. */
	uint64_t spacing, peak_resident;
	uint64_t remarks[REMARK_COUNT];
	uint64_t end; /* Elapsed; 0 while it lives. */
	enum heap_ending ending;
};

/* Only processes that have something to tell, and that the filter passes. A zeroed one is empty. */
struct memory_use {
	VEC(struct process_memory *) processes;
	struct map living; /* By input and pid. */
	struct interner names;
};

void memory_use_apply(struct memory_use *use, const struct heap_change *change, size_t input,
                      uint64_t elapsed);
void memory_use_free(struct memory_use *use);
