/* The counters behind the events of `stat`, and what their readings add up to. */
#pragma once

#include "common/assistant.h"
#include "host/event/pmus.h"

/* An event has one counter; or one for each kind of core, where there are several. */
struct counter {
	const char *core_kind; /* Its PMU's name, or NULL. */
	struct buffer cpus;    /* As in a plan. */
	struct counter_reading latest, before;
};

struct counted_event {
	const struct event_spec *spec;
	size_t first_counter, counter_count;
	bool is_on_some_cores; /* So a thread's time elsewhere is no reason to scale. */
};

/* Set the first two, and zero the rest. It points into the specs and the PMUs. */
struct counts {
	bool is_of_whole_system;
	const cpu_list *chosen_cpus; /* Empty for all. */

	VEC(struct counted_event) events;
	VEC(struct counter) counters;
	VEC(struct event_request) requests; /* One for each counter. */
	uint64_t elapsed, elapsed_before;   /* In ns. */
	bool has_last_reading;
};

bool counts_add_event(struct counts *counts, const struct event_spec *spec, const struct pmus *pmus,
                      struct error *err);
/* One of QUESTION_COUNT's. False if it is cut short. */
bool counts_take_reading(struct counts *counts, struct cursor reading);
void counts_free(struct counts *counts);

enum count_state {
	COUNT_IS_KNOWN,
	COUNT_IS_UNSUPPORTED,
	COUNT_IS_FORBIDDEN, /* It happens only in the kernel, where this user may not count. */
	COUNT_NEVER_RAN,    /* Other counters had the hardware all of the time. */
};

struct event_count {
	enum count_state state;
	bool lacks_kernel, is_scaled;
	uint64_t value, raw_value;
	double running_share; /* From 0 to 1. */
};

#define ALL_COUNTERS SIZE_MAX

/* Of one of the event's counters, or of all; since the start, or else since the reading before the latest. */
struct event_count counts_value(const struct counts *counts, const struct counted_event *event, size_t which,
                                bool is_of_interval);
bool counted_event_is_time(const struct counted_event *event);
