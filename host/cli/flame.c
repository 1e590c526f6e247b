#include "host/page/flame.h"

#include <string.h>

#include "host/base/message.h"
#include "host/cli/output_file.h"
#include "host/page/flame_svg.h"

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_OUTPUT, 'o', "FILE",
	                  "Default: flame.html. FILE.svg gets a picture, and - is stdout", NULL },
			{ 0 },
		},
};

static const struct option_group source_options = {
	.title = "Source",
	.options =
		(const struct option_spec[]){
			{ OPTION_SOURCE, 0, NULL, "Include source lines. Whoever gets the page can read them",
	                  NULL },
			{ OPTION_SOURCE_DIR, 0, "DIR", "With --source: look for the files in DIR. Repeatable",
	                  NULL },
			{ OPTION_SOURCE_MAP, 0, "OLD=NEW",
	                  "With --source: look in NEW for files built in OLD. Repeatable", NULL },
			{ 0 },
		},
};

static bool read_source_options(const struct arguments *arguments, struct source_search *search,
                                struct error *err)
{
	if (!option_source_search(arguments, search, err))
		return false;
	if ((search->folders.count || search->maps.count) && !option_given(arguments, OPTION_SOURCE))
		return error_usage(
			err, "--source-dir and --source-map need --source, which puts source in the page");
	return true;
}

static void describe_inputs(struct buffer *title, const struct reading *reading)
{
	vec_for_each(input, &reading->paths)
		buffer_printf(title, "%s%s", title->size ? ", " : "",
		              strcmp(*input, "-") ? basename(*input) : "stdin");
}

static bool make_picture(const struct arguments *arguments, const char *path, struct buffer *out,
                         struct error *err)
{
	AUTO_READING struct reading reading = { .prefers_heap = true };
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_BUFFER struct buffer title = { 0 };
	if (!refuse_options(arguments,
	                    (const enum option_id[]){ OPTION_SOURCE, OPTION_SOURCE_DIR, OPTION_SOURCE_MAP,
	                                              END_OF_OPTIONS },
	                    "is for a page. An SVG picture has no source lines", err) ||
	    !reading_open(&reading, arguments, err) || !output_check(path, &reading, err) ||
	    !reading_run(&reading, profile_consumer(&profile), err))
		return false;
	describe_inputs(&title, &reading);
	describe_given_filters(&title, arguments);
	const struct selection selection = analysis_selection(reading.analysis, &profile);
	flame_svg(out, &selection, buffer_text(&title), NULL);
	return true;
}

static bool make_page(const struct arguments *arguments, const char *path, struct buffer *out,
                      struct error *err)
{
	AUTO_READING struct reading reading = { .needs_lines = option_given(arguments, OPTION_SOURCE),
		                                .needs_history = true,
		                                .needs_cpu_lanes = true,
		                                .prefers_heap = true };
	AUTO_FLAME_SOURCE struct flame_source source = { 0 };
	AUTO_FLAME_DATA struct flame_data data = { .weight = &weight_period,
		                                   .source = reading.needs_lines ? &source : NULL };
	if (!read_source_options(arguments, &source.search, err) ||
	    !option_weight(arguments, &data.weight, err) || !reading_open(&reading, arguments, err) ||
	    !output_check(path, &reading, err) || !reading_run(&reading, flame_consumer(&data), err))
		return false;

	data.weight = reading.weight;
	AUTO_BUFFER struct buffer title = { 0 };
	describe_inputs(&title, &reading);
	struct flame_side side = { .title = buffer_text(&title),
		                   .overview = analysis_overview(reading.analysis),
		                   .event = analysis_selection(reading.analysis, NULL).event,
		                   .data = &data,
		                   .history = analysis_history(reading.analysis),
		                   .during = reading.during,
		                   .heap = analysis_selection(reading.analysis, NULL).heap };
	flame_page(out, &side, 1);
	return true;
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	const char *path = option_value(arguments, OPTION_OUTPUT, "flame.html");
	AUTO_BUFFER struct buffer contents = { 0 };
	if (!(names_an_svg(path) ? make_picture : make_page)(arguments, path, &contents, err) ||
	    !output_write(path, &contents, err))
		return false;
	if (strcmp(path, "-") != 0)
		message_note("wrote %s", path);
	return true;
}

const struct command flame_command = {
	.name = "flame",
	.summary = "Write a flame graph as one web page that works offline",
	.usage = "[OPTION...] [FILE...]",
	.examples = "xanalyze flame\n"
		    "xanalyze flame --comm gateway -o gateway.html boot.xrec\n"
		    "xanalyze flame --source --source-dir ~/src/gateway",
	.groups =
		(const struct option_group *const[]){ &output_options, &source_options, &reading_option_group,
	                                              &weight_option_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
