/*
 * The kernel's return probe acts on every process that runs the probed file. This looks through those that do
 * now, and through the program that is about to, for what such a probe would break.
 */
#pragma once

#include "host/base/map.h"
#include "host/board/locate.h"
#include "host/probe/site.h"

/* Set the first four, and zero the rest. The agent must be running. */
struct hazard_search {
	struct board *board;
	struct store *store;
	const struct plan *plan;
	bool is_for_allocator; /* Nothing else is probed. */
	struct map answers;    /* By probed file: a sentence, which is empty for no hazard. */
};

/* As in struct probing, with the search as its context. What cannot be looked at counts as a hazard. */
const char *find_return_hazard(void *context, struct probed_file *file);
void hazard_search_free(struct hazard_search *search);
#define AUTO_HAZARD_SEARCH __attribute__((cleanup(hazard_search_free)))
