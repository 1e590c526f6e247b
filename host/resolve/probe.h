/* A spec, resolved: one probe for each of its sites, ready for the board. */
#pragma once

#include "host/hit/meaning.h"

struct probe {
	char *name; /* Shared by the sites that are one function or line. */
	const struct probed_file *file;
	uint64_t file_offset, semaphore_offset;
	bool is_return;
	struct probe_meaning meaning;
	char *fetch_arguments; /* The end of its uprobe_events line. */
	struct buffer filter;  /* The condition as BPF; empty with none, or if the host must apply it. */
};

typedef VEC(struct probe) probe_list;

/* Appends the probes of one spec. After a failure the list may hold some of them. */
bool probes_resolve(struct probed_file *file, const char *spec, bool force, probe_list *probes,
                    struct error *err);
/* Appends a probe at each entry and return of "FUNC [ARG...]". With no ARG, the entry's are its parameters.
 */
bool probes_resolve_latency(struct probed_file *file, const char *spec, bool force, probe_list *probes,
                            struct error *err);
void probe_list_free(probe_list *probes);
#define AUTO_PROBE_LIST __attribute__((cleanup(probe_list_free)))
