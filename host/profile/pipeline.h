/*
 * Turns a recording's entries, from a file or live, into filtered samples with named frames.
 * Every view and export stands on it; none unwinds or symbolizes for itself.
 */
#pragma once

#include "host/hit/hit.h"
#include "host/profile/filter.h"
#include "host/profile/frame.h"
#include "host/profile/tally.h"
#include "host/symbolize/symbolizer.h"

#define THROTTLE_SLOTS 64

struct event {
	struct event_info info;
	struct hit_decoder *decoder; /* NULL if its samples have no fields that we can read. */
	/* The first of a probe's sites, or of the inputs that have this event, stands for them all. */
	struct event *leader;
	bool passes_filter;
	struct stack_tally tally; /* Of the samples that passed the filter; only a leader has any. */
	uint64_t all_samples;
	uint64_t throttled_time;                  /* In ns, over all CPUs. */
	uint64_t throttled_since[THROTTLE_SLOTS]; /* By CPU; 0 while it runs. */
};

/* NULL unless it is a probe of ours. */
static inline const struct probe_meaning *event_meaning(const struct event *event)
{
	return event->decoder ? hit_decoder_meaning(event->decoder) : NULL;
}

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
	const struct event *shown;   /* One that stands in for them in profiles, or NULL. */
	uint64_t all_samples;
	struct stack_tally tally; /* Of the samples that passed the filter. */
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t throttled; /* How many times the kernel paused an event. */
	struct module_set *modules;
};

uint64_t overview_lost_samples(const struct overview *overview);

/* `raw` and `frames` last for one call. The event, the name and locations last as long as the pipeline. */
struct resolved_sample {
	const struct sample *raw;
	const struct event *event; /* Its own, which may not be the leader. */
	const char *board;         /* NULL unless several inputs are merged. */
	const char *comm;          /* With a board, "BOARD:NAME". */
	uint64_t elapsed;          /* Since the start of its own recording, in ns. */
	uint64_t duration; /* 0, but for one that stands for a whole stretch of time from `elapsed` on. */
	bool is_off_cpu;
	bool is_filtered_out;       /* Only for a consumer that wants those. */
	const struct frame *frames; /* Innermost first, and so the kernel's before the user's. */
	size_t frame_count;
	enum stack_end end;
	struct module *outermost_module; /* Or NULL. */
};

/* Any function may be NULL. One that returns false ends the reading with `err`. */
struct consumer {
	void *context;
	bool (*event)(void *context, const struct event *event, struct error *err);
	bool (*sample)(void *context, const struct resolved_sample *sample, struct error *err);
	/* A fork, exec, rename or exit, with the thread's name after it. */
	bool (*task)(void *context, const struct entry *entry, const char *comm, struct error *err);
	/* Samples of any thread may be missing here. */
	bool (*loss)(void *context, const struct entry *entry, struct error *err);
	/* Every entry, unfiltered, before any of the above gets it. */
	bool (*entry)(void *context, const struct entry *entry, struct error *err);
	/* After the last entry of each input. */
	bool (*finish)(void *context, struct error *err);
	bool wants_unfiltered; /* It also gets the events and samples that the filter does not pass. */
};

/* Feeds both of `pair`, in order. The array must outlive the result. */
struct consumer consumer_pair(struct consumer pair[2]);

struct pipeline;

/* The store and the filter must outlive it. `filter` may be NULL. */
struct pipeline *pipeline_new(struct store *store, const struct filter *filter);
/* In place of the cached engine, before the first entry. */
void pipeline_adopt_engine(struct pipeline *pipeline, struct unwind_engine *engine);
void pipeline_free(struct pipeline *pipeline); /* Accepts NULL. */
/* Before the first entry. By default there are inline frames, and no lines. */
void pipeline_set_naming(struct pipeline *pipeline, struct naming naming);

/* For entries as they arrive. The consumer sees only what passes the filter. */
struct entry_sink pipeline_sink(struct pipeline *pipeline, struct consumer consumer);
/* Feeds it whole files in turn, with stdin for "-". Damage is a warning; an event that the filter names and
 * every file lacks is an error. */
bool pipeline_read(struct pipeline *pipeline, const char *const *paths, size_t path_count,
                   struct consumer consumer, struct error *err);

/* As a resolved_sample would have it now; and whether the filter passes that thread. */
const char *pipeline_thread_name(struct pipeline *pipeline, uint32_t pid, uint32_t tid, bool *passes);
/* Sets the overview's `shown`. */
void pipeline_show_event(struct pipeline *pipeline, const struct event *event);

const struct overview *pipeline_overview(const struct pipeline *pipeline);
