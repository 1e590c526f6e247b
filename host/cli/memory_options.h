/* --heap, --heap-interval and --memory, and the part of a plan that they make. */
#pragma once

#include "host/board/assistant.h"
#include "host/cli/command.h"
#include "host/resolve/probe_plan.h"

extern const struct option_group memory_option_group;

/* A zeroed one asks for nothing. */
struct planned_memory {
	bool has_heap, uses_probes, reads_memory, is_forced;
	uint64_t interval;
	struct program_facts program;
	char *library_path;
	char *environment[3];
	struct buffer question;
};

/* Checks all that can be checked without the board. `plan` must have its targets. */
bool memory_from_arguments(const struct arguments *arguments, const struct plan *plan,
                           struct planned_memory *out, struct error *err);
/* Installs the library, and adds the event, if any. `stacks` tells how those are to be recorded. */
bool plan_add_memory(struct board *board, struct planned_memory *memory, const struct event_request *stacks,
                     struct plan *plan, event_request_list *events, struct error *err);
/* If the error is that a process lacks the library, adds the ways that do work. */
void advise_on_heap(const struct planned_memory *memory, struct error *err);
void planned_memory_free(struct planned_memory *memory);
