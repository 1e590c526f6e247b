#include "host/text/report.h"

#include <string.h>

#include "host/base/fold.h"
#include "host/cli/reading.h"
#include "host/text/latency.h"
#include "host/text/leaks.h"
#include "host/text/probe_counts.h"
#include "host/text/processes.h"
#include "host/text/slow_calls.h"
#include "host/text/syscalls.h"
#include "host/text/waits.h"
#include "host/text/wakeups.h"

#define TREE_MIN_PERCENT 0.5
#define DEFAULT_WAIT_COUNT 20

static const struct option_group report_option_group = {
	"View",
	(const struct option_spec[]){
		{ OPTION_SORT, 's', "KEY,...",
	          "Group by board, comm, pid, tid, cpu, event, dso, sym or srcline." HELP_LINE
	          "Default: dso,sym",
	          NULL },
		{ OPTION_TREE, 0, NULL, "Show the call tree, from the outermost functions down", NULL },
		{ OPTION_CALLERS, 0, "FUNC", "Show the tree of this function's callers", NULL },
		{ OPTION_WAITS, 0, NULL, "List single waits, longest first, with what they waited for",
	          NULL },
		{ OPTION_MIN, 0, "T", "With --waits: show all waits this long or longer; default the top 20",
	          NULL },
		{ OPTION_PROCESSES, 0, NULL, "Show the process tree, with start, wall and CPU time", NULL },
		{ OPTION_SYSCALLS, 0, NULL, "Sum system calls by name, with their errors, callers and paths",
	          NULL },
		{ OPTION_WAKEUPS, 0, NULL,
	          "Count each thread's wake-ups, with where it slept and what woke it", NULL },
		{ OPTION_LEAKS, 0, NULL,
	          "List the call sites whose live memory keeps growing, with their rates", NULL },
		{ OPTION_MIN_PERCENT, 0, "PERCENT",
	          "Hide smaller totals. Default: 0.5 for a tree or --during in text," HELP_LINE "else 0",
	          "percent-limit" },
		{ OPTION_JSON, 0, NULL, "Print JSON", NULL },
		{ OPTION_STDIO, 0, NULL, "As in perf. It changes nothing: the report is always text", NULL },
		{ OPTION_NO_CHILDREN, 0, NULL, "As in perf. It changes nothing: rows are sorted by self",
	          NULL },
		{ 0 },
	},
};

static bool add_key(struct report *report, const char *name, struct error *err)
{
	enum sort_key key = 0;
	if (!strcasecmp(name, "symbol"))
		name = "sym";
	while (key < KEY_COUNT && strcasecmp(sort_key_names[key], name))
		key++;
	if (key == KEY_COUNT)
		return error_usage(
			err, "--sort takes board, comm, pid, tid, cpu, event, dso, sym or srcline, not '%s'",
			name);
	if (report->view != VIEW_TABLE && key >= KEY_EVENT)
		return error_usage(
			err, "a tree is of functions, so --sort can add only board, comm, pid, tid or cpu");
	if (!sort_keys_have(&report->keys, key))
		report->keys.items[report->keys.count++] = key;
	return true;
}

static bool read_view(const struct arguments *arguments, struct report *report, struct error *err)
{
	bool is_tree = option_given(arguments, OPTION_TREE),
	     is_callers = option_given(arguments, OPTION_CALLERS);
	if (is_tree && is_callers)
		return error_usage(err, "--tree and --callers are two views. Give one");
	if (is_tree)
		report->view = VIEW_TREE;
	else if (is_callers)
		report->view = VIEW_CALLERS;
	AUTO_STRING_LIST string_list names = option_list(arguments, OPTION_SORT);
	vec_for_each(name, &names)
		if (!add_key(report, *name, err))
			return false;
	report->starts_with_processes = report->view == VIEW_TABLE && !report->keys.count;
	if (report->starts_with_processes)
		report->keys = BY_FUNCTION;
	if (report->view != VIEW_TABLE && !option_given(arguments, OPTION_JSON))
		report->min_percent = TREE_MIN_PERCENT;
	return option_percent(arguments, OPTION_MIN_PERCENT, &report->min_percent, err);
}

/* One number on two boards is two tasks. */
static void keep_boards_apart(struct sort_keys *keys)
{
	if (sort_keys_have(keys, KEY_BOARD) ||
	    !(sort_keys_have(keys, KEY_PID) || sort_keys_have(keys, KEY_TID)))
		return;
	memmove(keys->items + 1, keys->items, keys->count++ * sizeof(*keys->items));
	keys->items[0] = KEY_BOARD;
}

static void print(const struct report *report, struct calls *calls, bool as_json, bool may_count_probes)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (as_json)
		describe_report_json(&text, report, calls);
	else if (may_count_probes && !report->selection.heap &&
	         probe_counts_are_the_report(report->selection.overview))
		describe_probe_counts(&text, report->selection.overview, report->min_percent);
	else
		describe_report(&text, report);
	print_view(stdout, buffer_text(&text));
	if (!as_json && calls->functions.count) {
		putchar('\n');
		latency_print(stdout, calls);
	}
}

static bool shapes_a_profile(const struct arguments *arguments)
{
	return option_given(arguments, OPTION_SORT) || option_given(arguments, OPTION_TREE) ||
	       option_given(arguments, OPTION_CALLERS) || option_given(arguments, OPTION_WEIGHT);
}

static bool explain_latency(const struct arguments *arguments, struct error *err)
{
	AUTO_READING struct reading reading = { .needs_history = true, .needs_cpu_lanes = true };
	AUTO_BUFFER struct buffer text = { 0 };
	struct wait_choice waits = { .limit = DEFAULT_WAIT_COUNT };
	if (option_given(arguments, OPTION_MIN))
		waits.limit = SIZE_MAX;
	double min_percent = TREE_MIN_PERCENT;
	if (shapes_a_profile(arguments))
		return error_usage(
			err,
			"--waits lists single waits, so --sort, --tree, --callers and --weight do not go with it");
	if (!option_duration(arguments, OPTION_MIN, &waits.min, err) ||
	    !option_percent(arguments, OPTION_MIN_PERCENT, &min_percent, err) ||
	    !reading_open(&reading, arguments, err) || !reading_run(&reading, (struct consumer){ 0 }, err))
		return false;
	const struct overview *overview = analysis_overview(reading.analysis);
	struct history *history = analysis_history(reading.analysis);
	bool as_json = option_given(arguments, OPTION_JSON),
	     lists_waits = option_given(arguments, OPTION_WAITS);
	bool ok = true;
	waits.during = reading.during;
	if (lists_waits && as_json)
		ok = describe_waits_json(&text, overview, history, waits, err);
	else if (lists_waits)
		ok = describe_waits(&text, overview, history, waits, err);
	else if (as_json)
		describe_slow_calls_json(&text, overview, history, reading.during);
	else
		describe_slow_calls(&text, overview, history, reading.during, min_percent);
	print_view(stdout, buffer_text(&text));
	return ok;
}

static bool report_processes(const struct arguments *arguments, struct error *err)
{
	AUTO_READING struct reading reading = { .needs_history = true };
	AUTO_PROCESSES struct processes processes = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	if (!reading_open(&reading, arguments, err))
		return false;
	processes.history = analysis_history(reading.analysis);
	if (!reading_run(&reading, processes_consumer(&processes), err))
		return false;
	if (option_given(arguments, OPTION_JSON))
		describe_processes_json(&text, analysis_overview(reading.analysis), &processes);
	else
		describe_processes(&text, analysis_overview(reading.analysis), &processes);
	print_view(stdout, buffer_text(&text));
	return true;
}

static bool report_syscalls(const struct arguments *arguments, struct error *err)
{
	AUTO_READING struct reading reading = { 0 };
	AUTO_SYSCALL_SUMS struct syscall_sums sums = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	if (!reading_open(&reading, arguments, err) ||
	    !analysis_read(reading.analysis, reading.paths.items, reading.paths.count,
	                   syscall_sums_consumer(&sums), err))
		return false;
	if (!sums.were_recorded)
		return error_set(err, "--syscalls needs a recording made with --syscalls");
	syscall_sums_sort(&sums);
	(option_given(arguments, OPTION_JSON) ? describe_syscalls_json : describe_syscalls)(
		&text, analysis_overview(reading.analysis), &sums);
	print_view(stdout, buffer_text(&text));
	return true;
}

static bool report_wakeups(const struct arguments *arguments, struct error *err)
{
	AUTO_READING struct reading reading = { .needs_history = true, .needs_cpu_lanes = true };
	AUTO_BUFFER struct buffer text = { 0 };
	if (!reading_open(&reading, arguments, err) ||
	    !analysis_read(reading.analysis, reading.paths.items, reading.paths.count, (struct consumer){ 0 },
	                   err) ||
	    !describe_wakeups(&text, analysis_overview(reading.analysis), analysis_history(reading.analysis),
	                      option_given(arguments, OPTION_JSON), err))
		return false;
	print_view(stdout, buffer_text(&text));
	return true;
}

static bool report_leaks(const struct arguments *arguments, struct error *err)
{
	AUTO_READING struct reading reading = { .needs_lines = true,
		                                .needs_trends = true,
		                                .weight = &heap_weights[HEAP_LIVE] };
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	if (!reading_open(&reading, arguments, err))
		return false;
	if (!reading_run(&reading, profile_consumer(&profile), err))
		return strstr(err->text, "--weight live needs")
		               ? error_set(err, "--leaks needs a recording made with --heap")
		               : false;
	const struct selection selection = analysis_selection(reading.analysis, &profile);
	(option_given(arguments, OPTION_JSON) ? describe_leaks_json : describe_leaks)(&text, &selection);
	print_view(stdout, buffer_text(&text));
	return true;
}

/* The periods of different events have different units, so their samples are counted. */
static bool select_every_event(const struct arguments *arguments, struct selection *selection,
                               struct error *err)
{
	if (option_given(arguments, OPTION_DURING) ||
	    (option_given(arguments, OPTION_WEIGHT) && selection->weight != &weight_samples))
		return error_usage(
			err, "--sort event counts samples, so --during and other weights do not go with it");
	selection->has_other_events = true;
	selection->weight = &weight_samples;
	return true;
}

static bool report_profile(const struct arguments *arguments, struct error *err)
{
	AUTO_READING struct reading reading = { 0 };
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_CALLS struct calls calls = { 0 };
	AUTO_REPORT struct report report = { .view = VIEW_TABLE };
	struct consumer_list views = { { profile_consumer(&profile), calls_consumer(&calls) }, 2 };
	if (!read_view(arguments, &report, err))
		return false;
	profile.keeps_cpus_apart = sort_keys_have(&report.keys, KEY_CPU);
	reading.needs_lines = sort_keys_have(&report.keys, KEY_SRCLINE);
	reading.prefers_heap = !sort_keys_have(&report.keys, KEY_EVENT);
	if (!reading_open(&reading, arguments, err) || !reading_run(&reading, consumer_of_list(&views), err))
		return false;
	calls_finish(&calls);
	report.selection = analysis_selection(reading.analysis, &profile);
	if (sort_keys_have(&report.keys, KEY_EVENT) && !select_every_event(arguments, &report.selection, err))
		return false;
	if (reading.paths.count > 1)
		keep_boards_apart(&report.keys);
	if (report.view == VIEW_CALLERS &&
	    !profile_find_functions(&report.selection, option_value(arguments, OPTION_CALLERS, ""),
	                            &report.functions, err))
		return false;
	report_build(&report);
	print(&report, &calls, option_given(arguments, OPTION_JSON), !shapes_a_profile(arguments));
	return true;
}

static const struct own_view {
	enum option_id option;
	bool (*report)(const struct arguments *arguments, struct error *err);
} own_views[] = { { OPTION_PROCESSES, report_processes },
	          { OPTION_SYSCALLS, report_syscalls },
	          { OPTION_WAKEUPS, report_wakeups },
	          { OPTION_LEAKS, report_leaks } };

static bool check_own_view(const struct arguments *arguments, const struct own_view *view, struct error *err)
{
	bool has_another = shapes_a_profile(arguments) || option_given(arguments, OPTION_WAITS) ||
	                   option_given(arguments, OPTION_DURING) ||
	                   option_given(arguments, OPTION_MIN_PERCENT);
	for (const struct own_view *other = view + 1; other < own_views + ARRAY_LEN(own_views); other++)
		has_another |= option_given(arguments, other->option);
	return !has_another ||
	       error_usage(err, "--%s is a view of its own, and takes only filters and --json",
	                   option_name(view->option));
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	bool lists_waits = option_given(arguments, OPTION_WAITS);
	if (option_given(arguments, OPTION_MIN) && !lists_waits)
		return error_usage(err, "--min goes with --waits");
	const struct own_view *view = NULL;
	for (size_t i = ARRAY_LEN(own_views); i-- > 0;)
		if (option_given(arguments, own_views[i].option))
			view = &own_views[i];
	if (!view && !lists_waits && (!option_given(arguments, OPTION_DURING) || shapes_a_profile(arguments)))
		return report_profile(arguments, err);
	if (option_given(arguments, OPTION_DSO))
		return error_usage(err, "--dso chooses samples, and this view does not sum those");
	return view ? check_own_view(arguments, view, err) && view->report(arguments, err)
	            : explain_latency(arguments, err);
}

const struct command report_command = {
	.name = "report",
	.summary = "List functions by self and total share, or as a call tree",
	.usage = "[OPTION...] [FILE...]",
	.examples = "xanalyze report\n"
		    "xanalyze report boot.xrec --comm camd --time +2s,+5s\n"
		    "xanalyze report --sort comm,dso --json\n"
		    "xanalyze report --tree --min-percent 2\n"
		    "xanalyze report --during handle --slower-than 30ms\n"
		    "xanalyze report --waits --min 10ms\n"
		    "xanalyze report --syscalls --comm camd\n"
		    "xanalyze report --wakeups\n"
		    "xanalyze report --leaks\n"
		    "xanalyze report --callers memcpy --debug-dir build/output",
	.groups = (const struct option_group *const[]){ &report_option_group, &reading_option_group,
	                                                &weight_option_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
