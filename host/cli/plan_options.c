#include "host/cli/plan_options.h"

#include <stdio.h>
#include <string.h>

#include "common/parse.h"
#include "host/base/message.h"

#define MAX_POLLED_FREQUENCY 199

const struct option_group watch_option_group = {
	"What to watch, with its threads and children",
	(const struct option_spec[]){
		{ OPTION_PID, 'p', "PID|NAME,...", "These processes", NULL },
		{ OPTION_TID, 't', "TID,...", "These threads", NULL },
		{ OPTION_ALL_CPUS, 'a', NULL, "The whole system", NULL },
		{ OPTION_CPU, 'C', "CPU,...", "Only these CPUs, such as 0,2-3. Without -p or -t it means -a",
	          NULL },
		{ OPTION_WAIT, 0, NULL, "With -p NAME: wait for it to start, and follow its restarts", NULL },
		{ OPTION_DURATION, 0, "T", "Stop after this long: 500ms, 10s, 2m", NULL },
		{ OPTION_REALTIME, 'r', "PRIORITY", "Run the agent at this real-time priority, 1 to 99",
	          NULL },
		{ 0 },
	},
};

const struct option_group sampling_option_group = {
	"What to record",
	(const struct option_spec[]){
		{ OPTION_EVENT, 'e', "EVENT,...",
	          "cpu-clock (default), cycles:u, r11, PMU/NAME/ or GROUP:GLOB." HELP_LINE
	          "See 'xanalyze list'",
	          NULL },
		{ OPTION_FREQ, 'F', "HZ", "Samples a second; default 499", NULL },
		{ OPTION_COUNT, 'c', "N", "One sample in every N events", NULL },
		{ OPTION_SAMPLER, 0, "perf|ptrace",
	          "Use ptrace on a kernel with no perf events; -F then defaults to 19", NULL },
		{ OPTION_OFF_CPU, 0, NULL, "Also record where threads wait, for how long, and who wakes them",
	          NULL },
		{ OPTION_STACK, 0, "MODE", "pointers (default: only code and stack addresses), full or none",
	          NULL },
		{ OPTION_STACK_SIZE, 0, "N", "Bytes of stack to look at; default 32768, at most 65528",
	          NULL },
		{ OPTION_CALL_GRAPH, 0, "dwarf[,N]|fp",
	          "As in perf. Both give the usual stacks; N is --stack-size", NULL },
		{ OPTION_STACKS, 'g', NULL, "Record stacks for probes too, not only for samples", NULL },
		{ OPTION_USER_REGS, 0, "[=LIST]", "Record these user registers exactly; =? lists them",
	          NULL },
		{ OPTION_INTR_REGS, 'I', "[=LIST]", "The same for the registers at the interrupt", NULL },
		{ 0 },
	},
};

static bool check_awaited(const struct planned *planned, struct error *err)
{
	uint64_t number;
	if (!planned->processes.count || planned->threads.count)
		return error_usage(err, "--wait goes with -p NAME, and not with -t or -a");
	vec_for_each(name, &planned->processes)
		if (parse_decimal(*name, &number))
			return error_usage(err, "--wait needs a name to wait for, not the pid %s", *name);
	return true;
}

bool option_cpus(const struct arguments *arguments, cpu_list *cpus, struct error *err)
{
	vec_for_each(option, &arguments->options)
		if (option_is(option, OPTION_CPU) && !cpu_list_parse(option->value, cpus))
			return error_usage(err, "--cpu takes numbers and ranges, such as 0,2-3; not '%s'",
			                   option->value);
	return true;
}

static bool read_cpus(const struct arguments *arguments, struct planned *out, struct error *err)
{
	static const enum option_id need_every_cpu[] = { OPTION_OFF_CPU, OPTION_SYSCALLS, OPTION_LATENCY,
		                                         OPTION_BREAKPOINTS };
	if (!option_cpus(arguments, &out->cpus, err))
		return false;
	for (size_t i = 0; out->cpus.count && i < ARRAY_LEN(need_every_cpu); i++)
		if (option_given(arguments, need_every_cpu[i]))
			return error_usage(
				err,
				"--%s follows threads from CPU to CPU, so it does not go with -C. Use report --cpu",
				option_name(need_every_cpu[i]));
	vec_for_each(cpu, &out->cpus)
		buffer_varint(&out->cpu_numbers, *cpu);
	out->plan.cpus = cursor_over(out->cpu_numbers.data, out->cpu_numbers.size);
	return true;
}

bool plan_read_targets(const struct arguments *arguments, struct planned *out, struct error *err)
{
	if (!read_cpus(arguments, out, err))
		return false;
	out->processes = option_list(arguments, OPTION_PID);
	out->threads = option_list(arguments, OPTION_TID);
	uint64_t number;
	vec_for_each(name, &out->processes)
		if (!**name)
			return error_usage(err, "-p takes pids or names, separated by single commas");
	vec_for_each(tid, &out->threads)
		if (!parse_decimal(*tid, &number))
			return error_usage(err, "-t takes thread ids, not '%s'", *tid);
	struct plan *plan = &out->plan;
	plan->whole_system = option_given(arguments, OPTION_ALL_CPUS);
	plan->command = (const char **)arguments->command;
	plan->awaits_processes = option_given(arguments, OPTION_WAIT);
	if (plan->awaits_processes && !check_awaited(out, err))
		return false;
	bool names_tasks = out->processes.count || out->threads.count;
	if (plan->whole_system && names_tasks)
		return error_usage(err, "-a watches everything, so it does not go with -p or -t");
	plan->whole_system |=
		!names_tasks && (out->cpus.count || (out->watches_all_by_default && !plan->command));
	if (!plan->whole_system && !names_tasks && !plan->command)
		return error_usage(err, "nothing to watch. Give -p PID, -t TID, -a, or -- COMMAND");
	vec_push(&out->processes, NULL);
	vec_push(&out->threads, NULL);
	plan->processes = (const char **)out->processes.items;
	plan->threads = (const char **)out->threads.items;

	if (!option_number(arguments, OPTION_REALTIME, 1, MAX_REALTIME_PRIORITY, &plan->realtime_priority,
	                   err) ||
	    !option_duration(arguments, OPTION_DURATION, &plan->duration, err))
		return false;
	return plan->duration || !option_given(arguments, OPTION_DURATION) ||
	       error_usage(err, "--duration must be more than 0");
}

static bool read_call_graph(const char *text, uint64_t *size, struct error *err)
{
	if (!text || !strcasecmp(text, "dwarf") || !strcasecmp(text, "fp"))
		return true;
	if (strncasecmp(text, "dwarf,", strlen("dwarf,")) != 0)
		return error_usage(err, "--call-graph takes dwarf, dwarf,N or fp; not '%s'", text);
	if (!parse_size(text + strlen("dwarf,"), size) || *size < MIN_STACK_SIZE || *size > MAX_STACK_SIZE)
		return error_usage(err, "--call-graph dwarf,N takes a size from %d to %d, not '%s'",
		                   MIN_STACK_SIZE, MAX_STACK_SIZE, text + strlen("dwarf,"));
	return true;
}

bool option_stack(const struct arguments *arguments, struct event_request *event, struct error *err)
{
	static const char *const modes[] = {
		[STACK_NONE] = "none", [STACK_POINTERS] = "pointers", [STACK_FULL] = "full", NULL
	};
	int mode = STACK_POINTERS;
	uint64_t size = DEFAULT_STACK_SIZE;
	if (!option_choice(arguments, OPTION_STACK, modes, &mode, err) ||
	    !read_call_graph(option_value(arguments, OPTION_CALL_GRAPH, NULL), &size, err) ||
	    !option_size(arguments, OPTION_STACK_SIZE, MIN_STACK_SIZE, MAX_STACK_SIZE, &size, err))
		return false;
	event->stack_mode = (enum stack_mode)mode;
	event->stack_size =
		mode == STACK_NONE ? 0 : (uint32_t)(size + 7) & ~7U; /* The kernel takes multiples of 8. */
	return true;
}

bool option_events(const struct arguments *arguments, event_spec_list *specs, struct error *err)
{
	vec_for_each(option, &arguments->options)
		if (option_is(option, OPTION_EVENT) && !event_specs_parse(option->value, specs, err))
			return false;
	return true;
}

static bool asks_for_stacks(const struct arguments *arguments)
{
	return option_given(arguments, OPTION_STACKS) || option_given(arguments, OPTION_STACK) ||
	       option_given(arguments, OPTION_STACK_SIZE) || option_given(arguments, OPTION_CALL_GRAPH);
}

static bool read_events(const struct arguments *arguments, bool has_probes, struct planned *out,
                        struct error *err)
{
	struct event_request *common = &out->event_template;
	if (!option_stack(arguments, common, err) ||
	    !option_number(arguments, OPTION_FREQ, 1, NS_PER_S, &common->frequency, err) ||
	    !option_number(arguments, OPTION_COUNT, 1, INT64_MAX, &common->period, err) ||
	    !option_events(arguments, &out->event_specs, err))
		return false;
	if (common->frequency && common->period)
		return error_usage(err, "-F and -c both set how often to sample. Give one");
	/* A probe can fire far more often than a timer, so its stacks are taken only on request. */
	if (asks_for_stacks(arguments) || out->memory.uses_probes)
		out->probe_template = (struct event_request){ .stack_mode = common->stack_mode,
			                                      .stack_size = common->stack_size };
	if (out->is_for_trace)
		*common = out->probe_template;
	vec_for_each(spec, &out->event_specs) {
		if (out->is_for_trace && !spec->tracepoint)
			return error_usage(
				err,
				"trace -e takes tracepoints, such as sched:sched_switch. 'xanalyze stat' counts %s",
				spec->name);
		if (spec->asks_for_precision)
			message_note(
				"%s: the p has no effect, since a precise sample would not match its stack.",
				spec->name);
	}
	bool has_hits = has_probes || option_given(arguments, OPTION_SYSCALLS) || out->memory.has_heap;
	bool samples =
		!has_hits || option_given(arguments, OPTION_OFF_CPU) || common->frequency || common->period;
	return out->event_specs.count || !samples || event_specs_parse("cpu-clock", &out->event_specs, err);
}

static bool read_sampler(const struct arguments *arguments, struct planned *out, struct error *err)
{
	static const char *const samplers[] = { "perf", "ptrace", NULL };
	static const enum option_id need_perf[] = { OPTION_EVENT,     OPTION_COUNT,  OPTION_OFF_CPU,
		                                    OPTION_SYSCALLS,  OPTION_PROBE,  OPTION_LATENCY,
		                                    OPTION_CPU,       OPTION_WAIT,   OPTION_USER_REGS,
		                                    OPTION_INTR_REGS, END_OF_OPTIONS };
	int sampler = 0;
	if (!option_choice(arguments, OPTION_SAMPLER, samplers, &sampler, err))
		return false;
	out->uses_ptrace = sampler == 1;
	return !out->uses_ptrace ||
	       (refuse_options(arguments, need_perf,
	                       "needs perf events, so it does not go with --sampler ptrace", err) &&
	        (out->event_template.frequency <= MAX_POLLED_FREQUENCY ||
	         error_usage(err, "each sample by ptrace stops its thread, so -F is then at most %d",
	                     MAX_POLLED_FREQUENCY)));
}

bool plan_from_arguments(const struct arguments *arguments, bool has_probes, struct planned *out,
                         struct error *err)
{
	return plan_read_targets(arguments, out, err) &&
	       memory_from_arguments(arguments, &out->plan, &out->memory, err) &&
	       read_events(arguments, has_probes, out, err) && read_sampler(arguments, out, err);
}

void planned_free(struct planned *planned)
{
	vec_free(&planned->events);
	event_specs_free(&planned->event_specs);
	syscall_plan_free(&planned->syscalls);
	planned_memory_free(&planned->memory);
	vec_free(&planned->cpus);
	buffer_free(&planned->cpu_numbers);
	buffer_free(&planned->dump_question);
	string_list_free(&planned->processes);
	string_list_free(&planned->threads);
}

bool asks_for_register_list(const struct arguments *arguments)
{
	return !strcmp(option_value(arguments, OPTION_USER_REGS, ""), "?") ||
	       !strcmp(option_value(arguments, OPTION_INTR_REGS, ""), "?");
}

void print_register_list(const struct arch *arch)
{
	printf("%s:", arch->name);
	for (size_t i = 0; i < arch->registers->count; i++)
		printf(" %s", arch->registers->registers[i].name);
	putchar('\n');
}
