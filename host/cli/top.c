#include "host/terminal/top.h"

#include <stdio.h>
#include <string.h>

#include "common/io.h"
#include "host/base/fold.h"
#include "host/cli/reading.h"
#include "host/cli/recording_job.h"
#include "host/cli/store_options.h"

#define DEFAULT_WINDOW (10 * NS_PER_S)

static const struct option_group top_option_group = {
	"View",
	(const struct option_spec[]){
		{ OPTION_WINDOW, 0, "T", "How far back the view goes; default 10s, at least 1s", NULL },
		{ OPTION_WEIGHT, 0, "WEIGHT",
	          "period, samples; off-cpu, wall; or live, peak, allocated, allocations", NULL },
		{ OPTION_OUTPUT, 'o', "FILE", "Also save the recording", NULL },
		{ 0 },
	},
};

static bool check_call(const struct arguments *arguments, struct top *top, const struct weight **weight,
                       struct recording_job *job, struct error *err)
{
	if (!strcmp(option_value(arguments, OPTION_OUTPUT, ""), "-"))
		return error_usage(err, "the view goes to stdout, so -o needs a file");
	if (!option_weight(arguments, weight, err) ||
	    !option_duration(arguments, OPTION_WINDOW, &top->window.length, err) ||
	    !board_options_from_arguments(arguments, &job->board_options, err))
		return false;
	if ((*weight)->needs.option &&
	    !option_given(arguments, (*weight)->of_heap ? OPTION_HEAP : OPTION_OFF_CPU))
		return error_usage(err, "--weight %s goes with %s", (*weight)->name, (*weight)->needs.option);
	job->planned.watches_all_by_default = job->board_options.destination != NULL;
	if (top->window.length < NS_PER_S)
		return error_usage(err, "--window must be at least 1s");
	return true;
}

struct live_top {
	struct analysis *analysis;
	struct top *top;
};

/* Live and peak memory come whole each time. */
static void catch_up(const struct live_top *live)
{
	struct window *window = &live->top->window;
	if (weight_is_of_held_memory(analysis_selection(live->analysis, NULL).weight) && !window->is_frozen)
		window_clear(window);
	analysis_catch_up(live->analysis, window->length);
}

static bool refresh(void *context)
{
	const struct live_top *live = context;
	if (top_poll(live->top))
		catch_up(live);
	return top_refresh(live->top, analysis_selection(live->analysis, NULL));
}

static bool run_live(struct recording_job *job, struct analysis *analysis, struct top *top, struct error *err)
{
	struct live_top live = { analysis, top };
	job->capture.command_stdout = top_log_fd(top->log);
	job->capture.live = (struct live_view){
		.sink = analysis_sink(analysis, window_consumer(&top->window)),
		.needs_files = true,
		.fills_screen = true,
		.refresh = refresh,
		.context = &live,
	};
	window_advance(&top->window, monotonic_ns());
	bool ok = recording_job_run(job, err), user_has_left = !top->screen;
	top_leave(top);
	/* The screen is gone before it could be read. */
	if (ok && !user_has_left) {
		AUTO_BUFFER struct buffer text = { 0 };
		catch_up(&live);
		top_describe_last(top, analysis_selection(analysis, NULL), &text);
		print_view(stdout, buffer_text(&text));
	}
	return ok;
}

static bool run_top(const struct arguments *arguments, int *status, struct error *err)
{
	struct top top = { .window.length = DEFAULT_WINDOW };
	struct analysis_options options = { .weight = option_given(arguments, OPTION_HEAP)
		                                              ? &heap_weights[HEAP_LIVE]
		                                              : &weight_period };
	AUTO_RECORDING_JOB struct recording_job job = { 0 };
	if (!check_call(arguments, &top, &options.weight, &job, err) ||
	    !recording_job_open(&job, arguments, NULL, err))
		return false;
	struct analysis *analysis = analysis_new(job.capture.store, &options);
	bool ok = top_open(&top, err) && run_live(&job, analysis, &top, err);
	top_close(&top);
	analysis_free(analysis);
	*status = job.result.command_status;
	return ok;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show the busiest processes and functions live, with their callers",
	.usage = "[--board DEST] [OPTION...] [-p PID|NAME | -t TID | -a | -- COMMAND [ARG...]]",
	.examples = "xanalyze top --board root@cam\n"
		    "xanalyze top --board root@cam -p camd --debug-dir build/ --window 3s\n"
		    "xanalyze top --board root@cam -p camd --off-cpu --weight wall\n"
		    "xanalyze top --board root@cam -p camd --heap\n"
		    "xanalyze top -- ./app --self-test\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &watch_option_group,
	                                                &sampling_option_group, &memory_option_group,
	                                                &top_option_group, &store_option_group, NULL },
	.takes_command = true,
	.run = run_top,
};
