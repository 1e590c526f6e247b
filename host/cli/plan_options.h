/* The options that say what to watch and what to record, and the plan that they make. */
#pragma once

#include "arch/arch.h"
#include "common/plan.h"
#include "host/cli/command.h"
#include "host/resolve/probe_plan.h"

extern const struct option_group watch_option_group, sampling_option_group;

/* A plan, and the memory behind it. */
struct planned {
	struct plan plan;
	event_request_list events;
	struct event_request probe_template; /* How probes' hits are to be recorded. */
	bool watches_all_by_default;
	string_list event_names, processes, threads;
};

/* Checks all that can be checked without knowing the board. Free `out` even after a failure. */
bool plan_from_arguments(const struct arguments *arguments, bool has_probes, struct planned *out,
                         struct error *err);
/* Adds --user-regs and --intr-regs. */
bool plan_add_registers(const struct arguments *arguments, const struct arch *arch, struct planned *planned,
                        struct error *err);
void planned_free(struct planned *planned);

/* Whether --user-regs=? or --intr-regs=? was given. */
bool asks_for_register_list(const struct arguments *arguments);
void print_register_list(const struct arch *arch);
