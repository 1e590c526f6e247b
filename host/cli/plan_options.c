#include "host/cli/plan_options.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "common/parse.h"
#include "host/recording/event_names.h"

const struct option_group watch_option_group = {
	"What to watch, with its threads and children",
	(const struct option_spec[]){
		{ OPTION_PID, 'p', "PID|NAME,...", "These processes", NULL },
		{ OPTION_TID, 't', "TID,...", "These threads", NULL },
		{ OPTION_ALL_CPUS, 'a', NULL, "The whole system", NULL },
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
	          "cpu-clock (default), cycles, page-faults, group:tracepoint...", NULL },
		{ OPTION_FREQ, 'F', "HZ", "Samples a second; default 499", NULL },
		{ OPTION_COUNT, 'c', "N", "One sample in every N events", NULL },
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

static bool read_targets(const struct arguments *arguments, struct planned *out, struct error *err)
{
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
	plan->whole_system |= out->watches_all_by_default && !names_tasks && !plan->command;
	if (!plan->whole_system && !names_tasks && !plan->command)
		return error_usage(err, "nothing to watch; give -p PID, -t TID, -a, or -- COMMAND");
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

static bool read_stack_options(const struct arguments *arguments, struct event_request *event,
                               struct error *err)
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

static bool name_event(const char *name, struct event_request *event, struct error *err)
{
	event->name = name;
	if (event_from_name(name, &event->perf_type, &event->perf_config))
		return true;
	const char *colon = strchr(name, ':');
	if (colon && colon != name && colon[1 + strspn(colon + 1, "ukhp")]) {
		event->kind = EVENT_TRACEPOINT;
		event->perf_type = PERF_TYPE_TRACEPOINT;
		return true;
	}
	AUTO_BUFFER struct buffer names = { 0 };
	event_names_list(&names);
	return error_usage(
		err,
		"unknown event '%s'; -e takes group:tracepoint, a cache event such as LLC-load-misses, "
		"or one of %s",
		name, buffer_text(&names));
}

static bool asks_for_stacks(const struct arguments *arguments)
{
	return option_given(arguments, OPTION_STACKS) || option_given(arguments, OPTION_STACK) ||
	       option_given(arguments, OPTION_STACK_SIZE) || option_given(arguments, OPTION_CALL_GRAPH);
}

static bool read_events(const struct arguments *arguments, bool has_probes, struct planned *out,
                        struct error *err)
{
	struct event_request common = { 0 };
	if (!read_stack_options(arguments, &common, err) ||
	    !option_number(arguments, OPTION_FREQ, 1, NS_PER_S, &common.frequency, err) ||
	    !option_number(arguments, OPTION_COUNT, 1, INT64_MAX, &common.period, err))
		return false;
	if (common.frequency && common.period)
		return error_usage(err, "-F and -c both set how often to sample; give one");
	out->event_names = option_list(arguments, OPTION_EVENT);
	/* A probe can fire far more often than a timer, so its stacks are taken only on request. */
	if (asks_for_stacks(arguments))
		out->probe_template = (struct event_request){ .stack_mode = common.stack_mode,
			                                      .stack_size = common.stack_size };
	bool off_cpu = option_given(arguments, OPTION_OFF_CPU);
	if (!out->event_names.count && (!has_probes || off_cpu || common.frequency || common.period))
		vec_push(&out->event_names, must_strdup("cpu-clock"));

	vec_for_each(name, &out->event_names) {
		struct event_request event = common;
		if (!name_event(*name, &event, err))
			return false;
		/* -F is for what is sampled: a tracepoint gives every hit unless -c says otherwise. */
		if (event.kind == EVENT_TRACEPOINT) {
			event.frequency = 0;
			event.period = MAX_OF(event.period, 1);
		} else if (!event.period && !event.frequency) {
			event.frequency = DEFAULT_FREQUENCY;
		}
		vec_push(&out->events, event);
	}
	for (size_t i = 0; off_cpu && i < SCHEDULING_EVENT_COUNT; i++)
		vec_push(&out->events, scheduling_event(i, &common));
	if (out->events.count > MAX_EVENTS)
		return error_usage(err, "a recording has at most %d events", MAX_EVENTS);
	out->plan.events = out->events.items;
	out->plan.event_count = out->events.count;
	return true;
}

bool plan_from_arguments(const struct arguments *arguments, bool has_probes, struct planned *out,
                         struct error *err)
{
	return read_targets(arguments, out, err) && read_events(arguments, has_probes, out, err);
}

static bool read_registers(const struct arguments *arguments, enum option_id option, const struct arch *arch,
                           uint64_t *mask, struct error *err)
{
	AUTO_STRING_LIST string_list names = option_list(arguments, option);
	*mask = option_given(arguments, option) && !names.count ? register_table_mask(arch->registers) : 0;
	vec_for_each(name, &names) {
		const struct arch_register *reg = register_by_name(arch->registers, *name);
		if (!reg)
			return error_usage(err, "%s has no register '%s'; --%s=? lists them", arch->name,
			                   *name, option_name(option));
		*mask |= BIT(reg->perf_index);
	}
	return true;
}

bool plan_add_registers(const struct arguments *arguments, const struct arch *arch, struct planned *planned,
                        struct error *err)
{
	uint64_t user, intr;
	if (!read_registers(arguments, OPTION_USER_REGS, arch, &user, err) ||
	    !read_registers(arguments, OPTION_INTR_REGS, arch, &intr, err))
		return false;
	planned->probe_template.exact_user_regs = user;
	planned->probe_template.intr_regs = intr;
	vec_for_each(event, &planned->events) {
		event->exact_user_regs = user;
		event->intr_regs = intr;
	}
	return true;
}

void planned_free(struct planned *planned)
{
	vec_free(&planned->events);
	string_list_free(&planned->event_names);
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
