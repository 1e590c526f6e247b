/* Which samples a command looks at. A zeroed filter passes them all. */
#pragma once

#include "common/error.h"
#include "host/event/cpu_list.h"
#include "host/profile/frame.h"

struct time_bound {
	enum {
		TIME_OPEN,
		TIME_MONOTONIC,
		TIME_FROM_START,
		TIME_OF_DAY, /* Since midnight, in this machine's time zone. */
	} kind;
	uint64_t ns;
};

typedef VEC(uint32_t) id_list;

/* An empty list passes everything. The filter owns its strings. */
struct filter {
	id_list pids, tids;
	cpu_list cpus;
	VEC(char *) comms, files;
	char *event; /* These last two may be globs. */
	struct time_bound from, to;
};

void filter_free(struct filter *filter);

/* "A,B", where either may be empty, seconds, "+DURATION" or "HH:MM[:SS[.FRACTION]]". */
bool filter_parse_time(struct filter *filter, const char *text, struct error *err);

struct time_range {
	uint64_t first, last; /* Monotonic, and both inside. */
};

/* `start` and `start_realtime` are the recording's beginning, on both clocks. */
struct time_range filter_time_range(const struct filter *filter, uint64_t start, uint64_t start_realtime);
bool filter_passes_thread(const struct filter *filter, uint32_t pid, uint32_t tid, const char *comm);
bool filter_passes_cpu(const struct filter *filter, uint32_t cpu);
/* By the file of the innermost one: its path, or the last part of that. */
bool filter_passes_frames(const struct filter *filter, const struct frame *frames, size_t count);
/* Whether it leaves out any threads. */
bool filter_chooses_threads(const struct filter *filter);
bool filter_passes_event(const struct filter *filter, const char *name);
