/* A spec, resolved: one probe for each of its sites, ready for the board. */
#pragma once

#include "common/plan.h"
#include "host/hit/meaning.h"

/* One event of a recording, and the places that give its hits. */
struct probe {
	/* Shared by the sites that are one function or line. NULL where only the agent needs the hits. */
	char *name;
	const struct probed_file *file;
	VEC(struct probe_request) places; /* Without what only a plan can give, or what follows here. */
	struct probe_meaning meaning;
	char *fetch_arguments; /* The end of its uprobe_events lines. */
	struct buffer filter;  /* The condition as BPF; empty with none, or if the host must apply it. */
	struct buffer sampled_format, sampled_places; /* As in a probe_request. */
};

typedef VEC(struct probe) probe_list;

/* How to resolve for a recording. */
struct probing {
	bool force;
	/* Says why the kernel's return probe could harm a process that runs the file, or returns NULL. */
	const char *(*find_hazard)(void *context, struct probed_file *file);
	void *context;
	const struct arch *kernel; /* The board's. */
};

/* Each appends the probes of one spec. After a failure the list may hold some of them. */

/* As lines for uprobe_events: one place each, and the kernel's return probe for a return. */
bool probes_resolve_definitions(struct probed_file *file, const char *spec, bool force, probe_list *probes,
                                struct error *err);
bool probes_resolve(struct probed_file *file, const char *spec, const struct probing *probing,
                    probe_list *probes, struct error *err);
/* The entry and the returns of "FUNC [ARG...]". With no ARG, the entry's are its parameters. */
bool probes_resolve_latency(struct probed_file *file, const char *spec, const struct probing *probing,
                            probe_list *probes, struct error *err);
void probe_list_free(probe_list *probes);
#define AUTO_PROBE_LIST __attribute__((cleanup(probe_list_free)))
