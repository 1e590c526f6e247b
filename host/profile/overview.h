/* What is known of the recordings so far: their boards, events, times and losses. Views only read it. */
#pragma once

#include "host/base/intern.h"
#include "host/hit/hit.h"
#include "host/profile/deaths.h"
#include "host/profile/filter.h"
#include "host/profile/memory_use.h"
#include "host/profile/tally.h"

#define THROTTLE_SLOTS 64

struct event {
	struct event_info info;
	struct hit_decoder *decoder; /* NULL if its samples have no fields that we can read. */
	/* The first of a probe's sites, of the kinds of CPU, or of the inputs that have this event, stands
	 * for all. */
	struct event *leader;
	const char *name_without_pmu; /* NULL unless its name has one. */
	bool is_summed_over_pmus;
	bool passes_filter;
	bool is_replayed;         /* Its samples are made from the history, and it is in no overview. */
	struct stack_tally tally; /* Of the samples that passed the filter; only a leader has any. */
	uint64_t all_samples, passed_samples;     /* Its own. */
	uint64_t throttled_time;                  /* In ns, over all CPUs. */
	uint64_t throttled_since[THROTTLE_SLOTS]; /* By CPU; 0 while it runs. */
};

/* NULL unless it is a probe of ours. */
static inline const struct probe_meaning *event_meaning(const struct event *event)
{
	return event->decoder ? hit_decoder_meaning(event->decoder) : NULL;
}

/* What a view that sums a leader's samples calls it. */
static inline const char *event_title(const struct event *event)
{
	return event->is_summed_over_pmus ? event->name_without_pmu : event->info.name;
}

/* Whether its periods are times, in ns. */
bool event_is_clock(const struct event *event);

/* One of the recordings that were merged. */
struct input {
	const char *path;
	const char *board; /* Its host name, made different from those of the inputs before it. */
	struct machine_info machine;
	uint64_t duration, samples;
};

/* What is known of the recordings so far. */
struct overview {
	/* Of the recording that is being read, or was read last. */
	struct machine_info machine;
	uint64_t start, end, start_realtime;
	struct time_range range; /* What the filter passes. */
	const char *board;       /* NULL unless several are merged. */

	VEC(struct input) inputs;    /* Those read to their end; none unless there are several. */
	struct recording_facts file; /* Once pipeline_read has returned; the bytes are those of all inputs. */
	uint64_t duration;           /* Of the longest recording. */
	VEC(struct event *) events;  /* By index, which is unique across inputs. */
	uint64_t all_samples;
	struct stack_tally tally; /* Of the samples that passed the filter. */
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t throttled; /* How many times the kernel paused an event. */
	struct deaths deaths;
	struct memory_use memory;
	struct module_set *modules;
	const struct filter *filter;
	struct interner thread_names; /* All that were met, if the filter goes by names. */
};

uint64_t overview_lost_samples(const struct overview *overview);

/* The one event that a profile shows: the first sampled one that has samples, else the first that has any.
 * A scheduling event only if the filter names it. NULL when none has. */
const struct event *overview_main_event(const struct overview *overview);

/* For the pipeline, which owns it. `event` is the one that the entry names, or NULL. */
void overview_note_throttle(struct overview *overview, struct event *event, const struct entry *entry);
void overview_free(struct overview *overview);
