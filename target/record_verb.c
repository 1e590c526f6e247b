#include "target/record_verb.h"

#include <linux/perf_event.h>
#include <string.h>

#include "common/io.h"
#include "common/parse.h"
#include "target/base/notice.h"
#include "target/base/signals.h"
#include "target/spool/detached.h"

#define MAX_TARGETS 64

struct request {
	struct plan plan;
	struct event_request events[1 + OFF_CPU_EVENT_COUNT + DEATH_EVENT_COUNT];
	const char *processes[MAX_TARGETS + 1], *threads[MAX_TARGETS + 1];
	uint64_t stack_size;
	bool off_cpu, detaches;
};

static void print_notice(void *context, const char *text)
{
	(void)context;
	AUTO_BUFFER struct buffer line = { 0 };
	if (text)
		buffer_printf(&line, "xagent: %s\n", text);
	write_all(STDERR_FILENO, line.data, line.size);
}

static bool add_targets(const char **list, char *names)
{
	size_t count = 0;
	while (list[count])
		count++;
	while (names && count < MAX_TARGETS && *names && *names != ',')
		list[count++] = strsep(&names, ",");
	return !names;
}

static bool *switch_named(struct request *request, const char *option)
{
	if (!strcmp(option, "-a"))
		return &request->plan.whole_system;
	if (!strcmp(option, "--wait"))
		return &request->plan.awaits_processes;
	if (!strcmp(option, "--off-cpu"))
		return &request->off_cpu;
	if (!strcmp(option, "--detach"))
		return &request->detaches;
	return NULL;
}

static bool take_option(struct request *request, const char *option, char *value, struct error *err)
{
	struct plan *plan = &request->plan;
	uint64_t *frequency = &request->events[0].frequency;
	bool ok;
	if (!strcmp(option, "-p") || !strcmp(option, "-t"))
		ok = add_targets(option[1] == 'p' ? request->processes : request->threads, value);
	else if (!strcmp(option, "-o"))
		ok = *(plan->output_path = value);
	else if (!strcmp(option, "-F"))
		ok = parse_decimal(value, frequency) && *frequency;
	else if (!strcmp(option, "-r"))
		ok = parse_decimal(value, &plan->realtime_priority) &&
		     plan->realtime_priority <= MAX_REALTIME_PRIORITY;
	else if (!strcmp(option, "--duration"))
		ok = parse_duration(value, &plan->duration) && plan->duration;
	else if (!strcmp(option, "--stack-size"))
		ok = parse_decimal(value, &request->stack_size) && request->stack_size >= MIN_STACK_SIZE &&
		     request->stack_size <= MAX_STACK_SIZE;
	else if (!strcmp(option, "--ring"))
		ok = parse_size(value, &plan->ring_size) && plan->ring_size >= MIN_RING_SIZE;
	else
		return error_usage(err, "unknown option %s", option);
	return ok || error_usage(err, "%s does not take '%s'", option, value);
}

static bool take_arguments(struct request *request, char **argv, struct error *err)
{
	static char nothing[] = "";
	for (char *option; (option = *argv++);) {
		bool *flag = switch_named(request, option);
		if (!strcmp(option, "--")) {
			request->plan.command = (const char **)argv;
			break;
		}
		if (flag) {
			*flag = true;
			continue;
		}
		char *value = option;
		strsep(&value, "=");
		if (!value)
			value = *argv ? *argv++ : nothing;
		if (!take_option(request, option, value, err))
			return false;
	}
	return true;
}

static bool make_plan(struct request *request, char **argv, struct error *err)
{
	struct plan *plan = &request->plan;
	struct event_request *clock = &request->events[0];
	*plan = (struct plan){ request->events, 1, .processes = request->processes,
		               .threads = request->threads };
	*clock = (struct event_request){ .name = "cpu-clock",
		                         .perf_type = PERF_TYPE_SOFTWARE,
		                         .perf_config = PERF_COUNT_SW_CPU_CLOCK,
		                         .frequency = DEFAULT_FREQUENCY,
		                         .stack_mode = STACK_POINTERS };
	request->stack_size = DEFAULT_STACK_SIZE;
	if (!take_arguments(request, argv, err))
		return false;
	bool names_tasks = *plan->processes || *plan->threads;
	if (plan->whole_system ? names_tasks : !names_tasks && list_is_empty(plan->command))
		return error_usage(err, "say what to watch: -p or -t, or -a, or -- COMMAND");
	if (plan->awaits_processes && (!*plan->processes || *plan->threads))
		return error_usage(err, "--wait goes with -p NAME");
	if (!plan->output_path || (request->detaches && !strcmp(plan->output_path, "-")))
		return error_usage(err, "say which file to write: -o FILE");
	clock->stack_size = (uint32_t)(request->stack_size + 7) & ~7U;
	for (size_t i = 0; request->off_cpu && i < OFF_CPU_EVENT_COUNT; i++, plan->event_count++)
		request->events[plan->event_count] = scheduling_event(i, clock);
	for (size_t i = 0; i < DEATH_EVENT_COUNT; i++, plan->event_count++)
		request->events[plan->event_count] = death_event(i, clock);
	return true;
}

int record_verb(char **argv)
{
	static struct request request;
	struct detached detached = { .plan = &request.plan };
	struct error err;
	notice_set_sink(print_notice, NULL);
	signals_catch();
	if (!make_plan(&request, argv, &err) || (request.detaches && !detached_fork(&detached, &err)) ||
	    !detached_start(&detached, &err)) {
		print_notice(NULL, err.text);
		if (err.kind == ERROR_USAGE)
			write_all(STDERR_FILENO, RECORD_USAGE, strlen(RECORD_USAGE));
		return err.kind == ERROR_USAGE ? 2 : 1;
	}
	if (request.detaches)
		detached_leave_parent(&detached);
	return detached_run(&detached);
}
