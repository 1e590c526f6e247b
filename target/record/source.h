/*
 * A source takes samples in one way, and gives them to the output. The recorder runs each source that one of
 * the plan's events needs. A new one is an id in common/event_kind.h, and a row in the table of recorder.c.
 */
#pragma once

#include <poll.h>

#include "common/error.h"
#include "target/record/output.h"

/* With the host's heartbeats, that is fewer than two wake-ups a second. */
#define SHORT_REST_MS 750
#define DETACHED_REST_MS 5000

/* CLOCK_MONOTONIC, in ns. */
struct recording_times {
	uint64_t start;
	uint64_t end;            /* UINT64_MAX until the sources stop. */
	uint64_t watching_since; /* 0 while no awaited process has started. */
};

/* What the recorder shares with its sources. */
struct live_recording {
	const struct plan *plan;
	struct event_state *events; /* One for each of the plan's, and then for those added later. */
	struct task_table tasks;
	/* The command, if only it is watched; else 0. It waits just before its exec until the sources have
	 * started. */
	uint32_t watched_command;
	const struct event_request *first_request; /* Of the source that is being opened. */
	struct output *output;                     /* NULL until the sources are open. */
	struct recording_times times;
	/*
	 * Not 0 after a quiet time, when the recorder means to sleep this long after this round of work. A
	 * source may shorten that. It must see that news will wake the agent, or else claim to have some.
	 */
	int rest_ms;
	bool has_news; /* In this round. */

	/* For a source to set as it opens. */
	bool has_kernel_frames;
	size_t online_cpu_count;
	struct whole_system whole_system; /* Its count of CPUs. The recorder has set the rest. */
};

/* The recorder calls these in this order. `state` is `state_size` bytes, which start zeroed. */
struct source_type {
	size_t state_size;
	/* Does all that is slow or can be refused, and takes no samples yet. */
	bool (*open)(void *state, struct live_recording *recording, struct error *err);
	/* Starts sampling. It may move the recording's start to a later time. May be NULL. */
	bool (*start)(void *state, struct error *err);
	/* The output has started: tells it of what is there already. May be NULL. */
	void (*announce)(void *state);

	/* Gives the descriptors that become readable when there is work, and their count. `max` is not 0. */
	size_t (*poll_fds)(const void *state, struct pollfd *fds, size_t max);
	/* Whether all that it watches has ended, descendants too. */
	bool (*has_ended)(void *state);
	/* Passes on what it has. Returns false if going on would be of no use. */
	bool (*work)(void *state);
	/* Takes on the probes of a later plan, whose events have their states from `first_event` on. May be
	 * NULL. */
	bool (*add_probes)(void *state, const struct plan *plan, uint32_t first_event, struct error *err);

	/* Stops sampling, and passes on the rest. It may move the end to a later time. Fails if it never
	 * worked. */
	bool (*stop)(void *state, struct error *err);
	void (*close)(void *state); /* Also after any of the above has failed. */
};

extern const struct source_type perf_source_type, assistant_source_type;
