/* Runs a plan on a board: streams its recording, passes on the command's output, and fetches the binaries. */
#pragma once

#include "common/plan.h"
#include "host/board/board.h"
#include "host/recording/recording.h"
#include "host/recording/recording_file.h"
#include "host/store/store.h"

/* Something that shows the recording as it arrives. */
struct live_view {
	struct entry_sink sink; /* Its `deliver` is NULL when there is no such view. */
	bool needs_files;       /* Entries then wait for the binaries that they refer to. */
	bool fills_screen;      /* So no progress line is seen. */
	/* Called several times a second. Returning false ends the recording, as an interrupt would. */
	bool (*refresh)(void *context);
	void *context;
};

struct capture_options {
	const struct plan *plan;
	struct store *store;
	struct recording_file *file; /* Or NULL. */
	int command_stdout;          /* Where the command's stdout goes. */
	struct live_view live;
	/* Called for a probed file that has a new build, as FRAME_NEW_BUILD tells. It may make requests. */
	void (*probe_new_build)(void *context, struct board *board, const char *path, const char *route);
	/* Gets FRAME_COUNTS, if the plan counts. Returning false ends the counting. */
	bool (*take_counts)(void *context, struct cursor bytes);
	void *context;
};

struct capture_result {
	uint64_t samples, bytes;
	int command_status, command_signal;                    /* The latter is 0 unless one killed it. */
	uint64_t stopped_time, longest_stop, sampler_cpu_time; /* With --sampler ptrace, in ns. */
	uint64_t assistant_cpu_time;                           /* With --heap or --memory, in ns. */
	uint64_t cost[COST_COUNT];                             /* All 0 if the agent did not tell it. */
	const char *server_name;                               /* Whose cost COST_SERVER is. */
	uint64_t fetch_time;                                   /* After the recording, in ns. */
};

/*
 * The agent must be running. The first interrupt ends the recording, whole; another gives up waiting. After a
 * failure, `file` has all that arrived; and if the agent ended, a new one is asked for the binaries.
 */
bool capture_run(struct board *board, const struct capture_options *options, struct capture_result *result,
                 struct error *err);
