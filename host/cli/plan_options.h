/* The options that say what to watch and what to record, and the plan that they make. */
#pragma once

#include "arch/arch.h"
#include "common/plan.h"
#include "host/board/board.h"
#include "host/cli/memory_options.h"
#include "host/event/pmus.h"
#include "host/resolve/probe_plan.h"
#include "host/syscall/syscall_plan.h"

extern const struct option_group watch_option_group, sampling_option_group;

/* A plan, and the memory behind it. */
struct planned {
	struct plan plan;
	event_request_list events;
	struct event_request probe_template; /* How probes' hits are to be recorded. */
	struct event_request event_template; /* And the samples of the other events. */
	bool watches_all_by_default, uses_ptrace;
	bool is_for_trace; /* So only tracepoints are taken, and stacks only on request. */
	event_spec_list event_specs;
	struct syscall_plan syscalls;
	struct planned_memory memory;
	string_list processes, threads;
	cpu_list cpus;
	struct buffer cpu_numbers, dump_question;
};

/* Checks all that can be checked without knowing the board. Free `out` even after a failure. */
bool plan_from_arguments(const struct arguments *arguments, bool has_probes, struct planned *out,
                         struct error *err);
/* Only the part of that which says what to watch. */
bool plan_read_targets(const struct arguments *arguments, struct planned *out, struct error *err);
void planned_free(struct planned *planned);

/* --stack, --stack-size and --call-graph. */
bool option_stack(const struct arguments *arguments, struct event_request *event, struct error *err);
/* These append what every use of -e, or of --cpu, names. */
bool option_events(const struct arguments *arguments, event_spec_list *specs, struct error *err);
bool option_cpus(const struct arguments *arguments, cpu_list *cpus, struct error *err);

/* Whether --user-regs=? or --intr-regs=? was given. */
bool asks_for_register_list(const struct arguments *arguments);
void print_register_list(const struct arch *arch);
