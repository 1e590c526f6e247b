/* -x, --probe and --latency: from the specs on a command line to the probes of a plan. */
#pragma once

#include "host/board/board.h"
#include "host/cli/plan_options.h"

extern const struct option_group probe_option_group;

struct wanted_probe {
	const char *path, *spec;
	bool is_latency;
};

/* A zeroed one is empty. */
struct planned_probes {
	VEC(struct wanted_probe) wanted;
	string_list texts; /* The paths and specs that the user did not type. */
	struct probe_plan resolved;
	bool is_only_of_heap;
};

/* Operands count as specs. Checks their grammar, which needs no board. */
bool probes_from_arguments(const struct arguments *arguments, struct planned_probes *out, struct error *err);
/* Resolves every one against the board's own files, and only then adds them to the plan. */
bool plan_add_probes(const struct arguments *arguments, struct board *board, struct store *store,
                     struct planned_probes *probes, struct planned *planned, struct error *err);
/* Resolves again the probes in `path`, which has a new build at `route`, and sends them to the running agent.
 */
bool probes_send_for_new_build(const struct arguments *arguments, struct board *board, struct store *store,
                               const struct planned_probes *probes, const struct planned *planned,
                               const char *path, const char *route, struct error *err);
void planned_probes_free(struct planned_probes *probes);
