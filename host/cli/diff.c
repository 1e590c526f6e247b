#include "host/text/diff.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "host/base/human.h"
#include "host/base/message.h"
#include "host/cli/output_file.h"
#include "host/page/flame.h"

#define DEFAULT_MIN_PERCENT 0.5

static const struct option_group diff_option_group = {
	"Comparison",
	(const struct option_spec[]){
		{ OPTION_PER, 0, "run|second|share",
	          "Compare whole amounts (default), amounts per second recorded, or shares", NULL },
		{ OPTION_FAIL_ABOVE, 0, "PERCENT",
	          "Exit with 1 if a function grew by more than this, and than noise", NULL },
		{ OPTION_MIN_PERCENT, 0, "PERCENT", "Leave out noise under this total share; default 0.5",
	          NULL },
		{ OPTION_JSON, 0, NULL, "Print every function, as JSON", NULL },
		{ OPTION_OUTPUT, 'o', "FILE",
	          "Also write a differential flame graph; with -, print it instead", NULL },
		{ 0 },
	},
};

static bool find_paths(const struct arguments *arguments, struct compared_side *sides, struct error *err)
{
	if (arguments->operands.count != SIDE_COUNT || option_given(arguments, OPTION_INPUT))
		return error_usage(err, "give two recordings, BEFORE and AFTER, without -i");
	for (int side = 0; side < SIDE_COUNT; side++)
		sides[side].path = arguments->operands.items[side];
	return strcmp(sides[BEFORE].path, "-") || strcmp(sides[AFTER].path, "-") ||
	       error_usage(err, "only one of the recordings can come from stdin");
}

static bool read_side(const struct arguments *arguments, struct reading *reading, struct profile *profile,
                      struct flame_data *flame, struct compared_side *side, struct error *err)
{
	const char *page = option_value(arguments, OPTION_OUTPUT, NULL);
	struct consumer_list views = { .items = { profile_consumer(profile) }, .count = 1 };
	if (page)
		views.items[views.count++] = flame_consumer(flame);
	if (!reading_open_path(reading, arguments, side->path, err) ||
	    (page && !output_check(page, reading, err)) ||
	    !reading_run(reading, consumer_of_list(&views), err))
		return false;
	side->overview = analysis_overview(reading->analysis);
	side->profile = profile;
	side->event = analysis_selection(reading->analysis, profile).event;
	if (!side->event || !side->event->tally.samples)
		return error_set(err, "%s has no samples to compare", side->path);
	return true;
}

static bool write_page(const char *path, struct comparison *comparison, struct flame_data *before,
                       struct flame_data *after, struct error *err)
{
	struct flame_data *data[SIDE_COUNT] = { [BEFORE] = before, [AFTER] = after };
	struct flame_side shown[SIDE_COUNT];
	for (int side = 0; side < SIDE_COUNT; side++)
		shown[side] = (struct flame_side){
			.title = comparison->sides[side].path,
			.overview = comparison->sides[side].overview,
			.event = comparison->sides[side].event,
			.data = data[side],
			.naming = { comparison, side },
		};
	AUTO_BUFFER struct buffer page = { 0 };
	flame_page(&page, shown, SIDE_COUNT);
	return output_write(path, &page, err);
}

static bool report_regressions(const struct comparison *comparison, double percent)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	size_t count = describe_regressions(&lines, comparison, percent);
	if (!count)
		return false;
	fflush(stdout);
	message_error("%zu function%s grew by more than %g%%, beyond sampling noise:", count, plural(count),
	              percent);
	fputs(buffer_text(&lines), stderr);
	return true;
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	AUTO_READING struct reading before = { .prefers_heap = true };
	AUTO_READING struct reading after = { .prefers_heap = true };
	AUTO_PROFILE struct profile before_profile = { 0 };
	AUTO_PROFILE struct profile after_profile = { 0 };
	AUTO_COMPARISON struct comparison comparison = { .weight = &weight_period };
	double fail_above = INFINITY, min_percent = DEFAULT_MIN_PERCENT;
	int basis = BASIS_RUN;
	if (!find_paths(arguments, comparison.sides, err) ||
	    !option_weight(arguments, &comparison.weight, err) ||
	    !option_choice(arguments, OPTION_PER, basis_names, &basis, err) ||
	    !option_percent(arguments, OPTION_FAIL_ABOVE, &fail_above, err) ||
	    !option_percent(arguments, OPTION_MIN_PERCENT, &min_percent, err))
		return false;
	comparison.basis = (enum basis)basis;
	AUTO_FLAME_DATA struct flame_data before_flame = { .weight = comparison.weight };
	AUTO_FLAME_DATA struct flame_data after_flame = { .weight = comparison.weight };
	const char *page = option_value(arguments, OPTION_OUTPUT, NULL);
	if (!read_side(arguments, &before, &before_profile, &before_flame, &comparison.sides[BEFORE], err) ||
	    !read_side(arguments, &after, &after_profile, &after_flame, &comparison.sides[AFTER], err))
		return false;
	comparison.weight = before_flame.weight = after_flame.weight = before.weight;
	if (!comparison_make(&comparison, err) ||
	    (page && !write_page(page, &comparison, &before_flame, &after_flame, err)))
		return false;

	AUTO_BUFFER struct buffer text = { 0 };
	if (option_given(arguments, OPTION_JSON))
		describe_diff_json(&text, &comparison, fail_above);
	else
		describe_diff(&text, &comparison, min_percent);
	if (!page || strcmp(page, "-") != 0)
		fputs(buffer_text(&text), stdout);
	*status = report_regressions(&comparison, fail_above);
	return true;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show which functions got slower or faster between two recordings",
	.usage = "[OPTION...] BEFORE AFTER",
	.examples = "xanalyze diff profile.xrec.old profile.xrec\n"
		    "xanalyze diff --per second monday.xrec friday.xrec\n"
		    "xanalyze diff -o diff.html before.xrec after.xrec\n"
		    "xanalyze diff --fail-above 10 --json main.xrec branch.xrec",
	.groups = (const struct option_group *const[]){ &diff_option_group, &reading_option_group,
	                                                &weight_option_group, &store_option_group, NULL },
	.max_operands = SIDE_COUNT,
	.run = run,
};
