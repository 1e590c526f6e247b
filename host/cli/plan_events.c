#include "host/cli/plan_events.h"

#include <linux/perf_event.h>

#include "host/board/assistant.h"
#include "host/board/board_events.h"
#include "host/syscall/stop_rules.h"

#define POLLED_FREQUENCY 19

static struct event_request request_for(const struct event_spec *spec, const struct event_request *common)
{
	struct event_request event = spec->request;
	event.name = spec->name;
	event.tracepoint = spec->tracepoint;
	event.stack_mode = common->stack_mode;
	event.stack_size = common->stack_size;
	if (!event.period && !event.frequency) {
		event.period = common->period;
		event.frequency = common->frequency;
	}
	/* -F is for what is sampled: a tracepoint gives every hit unless -c says otherwise. */
	if (event.kind == EVENT_TRACEPOINT)
		event.period = MAX_OF(event.period, 1);
	event.frequency = event.period ? 0 : event.frequency ?: DEFAULT_FREQUENCY;
	return event;
}

static bool add_syscalls(const struct arguments *arguments, const struct arch *arch, struct planned *planned,
                         struct error *err)
{
	AUTO_STRING_LIST string_list names = option_list(arguments, OPTION_SYSCALLS);
	if (!syscall_plan_make(&planned->syscalls, arch, names.items, names.count, &planned->event_template,
	                       err))
		return false;
	for (size_t i = 0; i < planned->syscalls.event_count; i++)
		vec_push(&planned->events, planned->syscalls.events[i]);
	return true;
}

static void add_dumped_event(struct board *board, struct planned *planned, struct event_request event)
{
	event.stack_mode = planned->event_template.stack_mode;
	event.stack_size = planned->event_template.stack_size;
	write_dump_question(&planned->dump_question, board_deployment(board)->arch, &planned->plan, &event,
	                    planned->events.count);
	event.setup = cursor_over(planned->dump_question.data, planned->dump_question.size);
	vec_push(&planned->events, event);
	assistant_send(board);
}

static bool add_perf_events(const struct arguments *arguments, struct board *board, struct planned *planned,
                            struct error *err)
{
	AUTO_PMUS struct pmus pmus = { 0 };
	if (!board_resolve_events(board, &planned->event_specs, &pmus, err))
		return false;
	vec_for_each(spec, &planned->event_specs)
		vec_push(&planned->events, request_for(spec, &planned->event_template));
	for (size_t i = 0; option_given(arguments, OPTION_OFF_CPU) && i < OFF_CPU_EVENT_COUNT; i++)
		vec_push(&planned->events, scheduling_event(i, &planned->event_template));
	bool names_tasks = !list_is_empty(planned->plan.processes) || !list_is_empty(planned->plan.threads);
	if (option_given(arguments, OPTION_OFF_CPU) && names_tasks && !planned->plan.awaits_processes &&
	    planned->event_template.stack_size)
		add_dumped_event(board, planned,
		                 (struct event_request){
					 .kind = EVENT_FIRST_WAIT, .name = "first-waits", .period = 1 });
	return !option_given(arguments, OPTION_SYSCALLS) ||
	       add_syscalls(arguments, board_deployment(board)->arch, planned, err);
}

bool plan_add_events(const struct arguments *arguments, struct board *board, struct planned *planned,
                     struct error *err)
{
	if (planned->uses_ptrace)
		add_dumped_event(board, planned,
		                 (struct event_request){ .kind = EVENT_POLLED,
		                                         .name = "ptrace-clock",
		                                         .perf_type = PERF_TYPE_SOFTWARE,
		                                         .perf_config = PERF_COUNT_SW_CPU_CLOCK,
		                                         .frequency = planned->event_template.frequency
		                                                              ?: POLLED_FREQUENCY });
	else if (!add_perf_events(arguments, board, planned, err))
		return false;
	if (!plan_add_memory(board, &planned->memory, &planned->event_template, &planned->plan,
	                     &planned->events, err))
		return false;
	planned->plan.events = planned->events.items;
	planned->plan.event_count = planned->events.count;
	return planned->events.count <= MAX_EVENTS ||
	       error_usage(err, "a recording has at most %d events", MAX_EVENTS);
}

/* On a workstation, nothing is opened for whole CPUs unless the whole system was asked for. */
void plan_add_deaths(const struct arguments *arguments, const struct board *board, struct planned *planned)
{
	struct event_request stacks = { 0 };
	struct error checked_before;
	bool is_own_only = board_is_local(board) && !planned->plan.whole_system;
	bool uses_perf = false;
	vec_for_each(event, &planned->events)
		uses_perf |= event_traits(event->kind)->source == SOURCE_PERF;
	if (!uses_perf || planned->events.count + DEATH_EVENT_COUNT > MAX_EVENTS ||
	    !option_stack(arguments, &stacks, &checked_before))
		return;
	for (size_t i = 0; i < (is_own_only ? 1 : DEATH_EVENT_COUNT); i++) {
		struct event_request event = death_event(i, &stacks);
		event.modifiers = is_own_only ? 0 : event.modifiers;
		vec_push(&planned->events, event);
	}
	planned->plan.events = planned->events.items;
	planned->plan.event_count = planned->events.count;
}

static bool read_registers(const struct arguments *arguments, enum option_id option, const struct arch *arch,
                           uint64_t *mask, struct error *err)
{
	AUTO_STRING_LIST string_list names = option_list(arguments, option);
	*mask = option_given(arguments, option) && !names.count ? register_table_mask(arch->registers) : 0;
	vec_for_each(name, &names) {
		const struct arch_register *reg = register_by_name(arch->registers, *name);
		if (!reg)
			return error_usage(err, "%s has no register '%s'. --%s=? lists them", arch->name,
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
		if (event->kind >= EVENT_SYSCALL)
			continue;
		event->exact_user_regs = user;
		event->intr_regs = intr;
	}
	return true;
}
