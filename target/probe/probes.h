/* The probes of a recording: installing them, and taking them out of a file that is about to change. */
#pragma once

#include "target/perf/events.h"
#include "target/probe/breakpoints.h"
#include "target/probe/file_guard.h"
#include "target/probe/open_calls.h"
#include "target/process/mapped_files.h"

/* One of the kernel's events. It serves many probes where it can, since closing each takes a grace period. */
struct probe_group {
	struct event_state state; /* First, since the events know a group by it. It is never announced. */
	struct probe_group *next;
	struct probe_target *target;
	const struct probe_request *probes; /* By offset. */
	size_t count;
	int keeper;
	uint16_t event; /* Its place in the list of events. */
};

/* A probed file. */
struct probe_target {
	struct probe_target *next;
	const struct file_request *file;
	uint32_t first_event; /* The recording's index of the first event of its plan. */
	struct file_guard guard;
	struct probe_group *groups;
	bool was_mapped, was_hit, has_successor;
};

/* Set `events` and `states`, and zero the rest. */
struct probes {
	struct events *events;
	struct event_state *states; /* The recording's. */
	struct probe_target *targets;
	uint32_t group_count;
	struct open_calls calls;
	struct breakpoints breakpoints;
	bool are_breakpoints; /* Each file then has one group, which the agent does not open. */
};

/*
 * After uprobes_prepare, unless they are breakpoints. The plan's events have their states from `first_event`
 * on. Unless that is 0, the recording is running. The plan must outlive the probes.
 */
bool probes_install(struct probes *probes, const struct plan *plan, uint32_t first_event, struct error *err);
/* After the events have been closed. */
void probes_free(struct probes *probes);

/* Takes the probes out of any file that a writer waits for. Returns one that has just got a new build, or
 * NULL. */
const struct probe_target *probes_follow_files(struct probes *probes);

/* Whether that must be called often: a file has no lease to tell of a writer, or is being overwritten. */
bool probes_need_looking_at(const struct probes *probes);
/* The group with a breakpoint at that offset in that file; or NULL. */
const struct probe_group *probes_find_breakpoint(const struct probes *probes, const struct identity *identity,
                                                 uint64_t offset);

/* Returns whether it is a probed file. `inode` is 0 where only the identity is known. */
bool probes_note_mapping(struct probes *probes, const struct identity *identity, uint64_t inode);
/* Tells the user of each file that had no hit because it was never loaded. */
void probes_explain_silence(const struct probes *probes);
