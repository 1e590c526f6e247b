#include "host/text/diff.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "host/base/fold.h"
#include "host/base/human.h"
#include "host/base/message.h"
#include "host/cli/output_file.h"
#include "host/page/flame.h"
#include "host/page/flame_svg.h"
#include "host/profile/run_spread.h"

#define DEFAULT_MIN_PERCENT 0.5
#define DEFAULT_FAIL_MIN_SHARE 1
/* Shells use the statuses above this. */
#define MAX_FAIL_STATUS 125

static const struct option_group diff_option_group = {
	"Comparison",
	(const struct option_spec[]){
		{ OPTION_BEFORE, 0, "FILE...", "Several runs from before the change; three are a good start",
	          NULL },
		{ OPTION_AFTER, 0, "FILE...", "Several runs from after it", NULL },
		{ OPTION_PER, 0, "run|second|share",
	          "Compare whole amounts (default), amounts per second, or shares", NULL },
		{ OPTION_MIN_PERCENT, 0, "PERCENT", "Leave out noise under this total share; default 0.5",
	          NULL },
		{ OPTION_JSON, 0, NULL, "Print every function, as JSON", NULL },
		{ OPTION_OUTPUT, 'o', "FILE",
	          "Also write a flame graph of the change. With -, print only that", NULL },
		{ 0 },
	},
};

static const struct option_group gate_option_group = {
	"Failing a build",
	(const struct option_spec[]){
		{ OPTION_FAIL_ABOVE, 0, "PERCENT", "Fail if a function grew by more than this, beyond noise",
	          NULL },
		{ OPTION_FAIL_MIN_SHARE, 0, "PERCENT",
	          "Only a function with this share or more can fail; default 1", NULL },
		{ OPTION_FAIL_TOTAL_ABOVE, 0, "PERCENT",
	          "Fail if the total grew by more than this, beyond noise", NULL },
		{ OPTION_FAIL_STATUS, 0, "N",
	          "The exit status when it fails; default 1, as for an unreadable file", NULL },
		{ 0 },
	},
};

struct diff_run {
	const char *path;
	struct reading reading;
	struct profile profile;
	struct flame_data flame;
};

struct diff_runs {
	struct diff_run items[SIDE_COUNT][MAX_RUNS_A_SIDE];
	size_t count[SIDE_COUNT];
};

static void runs_free(struct diff_runs *runs)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < runs->count[side]; i++) {
			flame_data_free(&runs->items[side][i].flame);
			profile_free(&runs->items[side][i].profile);
			reading_close(&runs->items[side][i].reading);
		}
	}
}

static bool add_path(struct diff_runs *runs, int side, const char *path, struct error *err)
{
	if (runs->count[side] == MAX_RUNS_A_SIDE)
		return error_usage(err, "a side can have at most %d runs", MAX_RUNS_A_SIDE);
	for (int other = 0; other < SIDE_COUNT; other++) {
		for (size_t i = 0; i < runs->count[other]; i++) {
			const char *earlier = runs->items[other][i].path;
			if (!strcmp(path, "-") && !strcmp(earlier, "-"))
				return error_usage(err, "only one of the recordings can come from stdin");
			if (other == side && is_same_file(path, earlier))
				return error_usage(err,
				                   "%s is given twice. Each run needs a recording of its own",
				                   path);
		}
	}
	runs->items[side][runs->count[side]++] = (struct diff_run){ path, .reading.prefers_heap = true };
	return true;
}

static bool find_paths(const struct arguments *arguments, struct diff_runs *runs, struct error *err)
{
	bool has_before = option_given(arguments, OPTION_BEFORE),
	     has_after = option_given(arguments, OPTION_AFTER);
	if (has_before != has_after || arguments->operands.count != (has_before ? 0 : SIDE_COUNT) ||
	    option_given(arguments, OPTION_INPUT))
		return error_usage(err,
		                   "give two recordings, BEFORE and AFTER, without -i.\n"
		                   "For several runs, give --before FILE... and --after FILE... instead");
	for (size_t side = 0; side < arguments->operands.count; side++)
		if (!add_path(runs, (int)side, arguments->operands.items[side], err))
			return false;
	vec_for_each(option, &arguments->options)
		if ((option_is(option, OPTION_BEFORE) || option_is(option, OPTION_AFTER)) &&
		    !add_path(runs, option_is(option, OPTION_AFTER) ? AFTER : BEFORE, option->value, err))
			return false;
	return true;
}

/* A gate that can never fail is refused. */
static bool read_gate(const struct arguments *arguments, enum basis basis, struct fail_limits *gate,
                      uint64_t *status, struct error *err)
{
	bool limits_functions = option_given(arguments, OPTION_FAIL_ABOVE),
	     limits_total = option_given(arguments, OPTION_FAIL_TOTAL_ABOVE);
	if (!limits_functions && option_given(arguments, OPTION_FAIL_MIN_SHARE))
		return error_usage(err, "--fail-min-share needs --fail-above");
	if (!limits_functions && !limits_total && option_given(arguments, OPTION_FAIL_STATUS))
		return error_usage(err, "--fail-status needs --fail-above or --fail-total-above");
	if (limits_total && basis == BASIS_SHARE)
		return error_usage(
			err, "with --per share the total is always 100%%. Leave out --fail-total-above");
	return option_percent(arguments, OPTION_FAIL_ABOVE, &gate->function_limit, err) &&
	       option_percent(arguments, OPTION_FAIL_TOTAL_ABOVE, &gate->total_limit, err) &&
	       option_percent(arguments, OPTION_FAIL_MIN_SHARE, &gate->min_share, err) &&
	       (gate->min_share <= 100 || error_usage(err, "--fail-min-share is a share, so at most 100")) &&
	       option_number(arguments, OPTION_FAIL_STATUS, 1, MAX_FAIL_STATUS, status, err);
}

static bool read_run(const struct arguments *arguments, struct diff_run *run, struct comparison *comparison,
                     int side, struct error *err)
{
	const char *page = option_value(arguments, OPTION_OUTPUT, NULL);
	struct reading *reading = &run->reading;
	struct consumer_list views = { .items = { profile_consumer(&run->profile) }, .count = 1 };
	run->flame.weight = comparison->weight;
	if (page)
		views.items[views.count++] = flame_consumer(&run->flame);
	if (!reading_open_path(reading, arguments, run->path, err) ||
	    (page && !output_check(page, reading, err)) ||
	    !reading_run(reading, consumer_of_list(&views), err))
		return false;
	const struct event *event = analysis_selection(reading->analysis, &run->profile).event;
	if (!event || !event->tally.samples)
		return error_set(err, "%s has no samples to compare", run->path);
	if (!comparison->runs[BEFORE].count)
		comparison->weight = reading->weight;
	run->flame.weight = comparison->weight;
	vec_push(&comparison->runs[side],
	         (struct compared_side){ run->path, analysis_overview(reading->analysis), &run->profile,
	                                 event });
	return true;
}

static bool write_page(const char *path, struct comparison *comparison, struct diff_runs *runs,
                       struct error *err)
{
	struct flame_side shown[SIDE_COUNT];
	for (int side = 0; side < SIDE_COUNT; side++) {
		const char *title = comparison->sides[side].path;
		AUTO_FREE char *of_several =
			must_asprintf("%s, the median of %zu runs", title, runs->count[side]);
		shown[side] = (struct flame_side){
			.title = runs->count[side] > 1 ? intern(&comparison->names, of_several) : title,
			.overview = comparison->sides[side].overview,
			.event = comparison->sides[side].event,
			.data = &runs->items[side][comparison->typical_run[side]].flame,
			.during = runs->items[side][0].reading.during,
			.naming = { .comparison = comparison, .side = side },
		};
	}
	AUTO_BUFFER struct buffer page = { 0 };
	flame_page(&page, shown, SIDE_COUNT);
	return output_write(path, &page, err);
}

static bool write_picture(const struct arguments *arguments, const char *path,
                          const struct comparison *comparison, const struct diff_runs *runs,
                          struct error *err)
{
	const struct diff_run *after = &runs->items[AFTER][comparison->typical_run[AFTER]];
	const struct selection selection = analysis_selection(after->reading.analysis, &after->profile);
	AUTO_BUFFER struct buffer title = { 0 };
	AUTO_BUFFER struct buffer picture = { 0 };
	buffer_printf(&title, "%s, compared with %s", after->path, comparison->sides[BEFORE].path);
	describe_given_filters(&title, arguments);
	flame_svg(&picture, &selection, buffer_text(&title), comparison);
	return output_write(path, &picture, err);
}

static bool report_regressions(const struct comparison *comparison, const struct fail_limits *gate)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	AUTO_BUFFER struct buffer growth = { 0 };
	size_t count = describe_regressions(&lines, comparison, gate);
	fflush(stdout);
	if (gate_fails_total(gate, comparison)) {
		describe_growth(&growth, comparison, &comparison->whole);
		message_error("the total grew by more than %g%%, beyond noise: %s", gate->total_limit,
		              buffer_text(&growth));
	}
	if (count) {
		message_error("%zu function%s grew by more than %g%%, beyond noise:", count, plural(count),
		              gate->function_limit);
		fputs(buffer_text(&lines), stderr);
	}
	return count || growth.size;
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	__attribute__((cleanup(runs_free))) struct diff_runs runs = { 0 };
	AUTO_COMPARISON struct comparison comparison = { .weight = &weight_period };
	struct fail_limits gate = { INFINITY, INFINITY, DEFAULT_FAIL_MIN_SHARE };
	double min_percent = DEFAULT_MIN_PERCENT;
	uint64_t fail_status = 1;
	int basis = BASIS_RUN;
	if (!find_paths(arguments, &runs, err) || !option_weight(arguments, &comparison.weight, err) ||
	    !option_choice(arguments, OPTION_PER, basis_names, &basis, err) ||
	    !read_gate(arguments, (enum basis)basis, &gate, &fail_status, err) ||
	    !option_percent(arguments, OPTION_MIN_PERCENT, &min_percent, err))
		return false;
	comparison.basis = (enum basis)basis;
	for (int side = 0; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < runs.count[side]; i++)
			if (!read_run(arguments, &runs.items[side][i], &comparison, side, err))
				return false;
	const char *page = option_value(arguments, OPTION_OUTPUT, NULL);
	if (!comparison_make(&comparison, err) ||
	    (page && !(names_an_svg(page) ? write_picture(arguments, page, &comparison, &runs, err)
	                                  : write_page(page, &comparison, &runs, err))))
		return false;

	AUTO_BUFFER struct buffer text = { 0 };
	if (option_given(arguments, OPTION_JSON))
		describe_diff_json(&text, &comparison, &gate);
	else
		describe_diff(&text, &comparison, min_percent);
	if (!page || strcmp(page, "-") != 0)
		print_view(stdout, buffer_text(&text));
	*status = report_regressions(&comparison, &gate) ? (int)fail_status : 0;
	return true;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show which functions got slower or faster between two recordings",
	.usage = "[OPTION...] {BEFORE AFTER | --before FILE... --after FILE...}",
	.examples = "xanalyze diff profile.xrec.old profile.xrec\n"
		    "xanalyze diff --per second monday.xrec friday.xrec\n"
		    "xanalyze diff -o diff.html before.xrec after.xrec\n"
		    "xanalyze diff --fail-above 10 --before main-*.xrec --after branch-*.xrec",
	.groups = (const struct option_group *const[]){ &diff_option_group, &gate_option_group,
	                                                &reading_option_group, &weight_option_group,
	                                                &store_option_group, NULL },
	.max_operands = SIDE_COUNT,
	.run = run,
};
