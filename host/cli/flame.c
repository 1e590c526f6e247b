#include "host/page/flame.h"

#include <string.h>

#include "host/base/message.h"
#include "host/cli/output_file.h"

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_OUTPUT, 'o', "FILE",
	                  "The page to write; default flame.html, and - is stdout", NULL },
			{ 0 },
		},
};

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_READING struct reading reading = { .needs_history = true,
		                                .needs_cpu_lanes = true,
		                                .prefers_heap = true };
	AUTO_FLAME_DATA struct flame_data data = { .weight = &weight_period };
	const char *path = option_value(arguments, OPTION_OUTPUT, "flame.html");
	if (!option_weight(arguments, &data.weight, err) || !reading_open(&reading, arguments, err) ||
	    !output_check(path, &reading, err) || !reading_run(&reading, flame_consumer(&data), err))
		return false;

	data.weight = reading.weight;
	AUTO_BUFFER struct buffer title = { 0 };
	vec_for_each(input, &reading.paths)
		buffer_printf(&title, "%s%s", title.size ? ", " : "",
		              strcmp(*input, "-") ? basename(*input) : "stdin");
	struct flame_side side = { .title = buffer_text(&title),
		                   .overview = analysis_overview(reading.analysis),
		                   .event = analysis_selection(reading.analysis, NULL).event,
		                   .data = &data,
		                   .history = analysis_history(reading.analysis),
		                   .during = reading.during,
		                   .heap = analysis_selection(reading.analysis, NULL).heap };
	AUTO_BUFFER struct buffer page = { 0 };
	flame_page(&page, &side, 1);
	if (!output_write(path, &page, err))
		return false;
	if (strcmp(path, "-") != 0)
		message_note("wrote %s", path);
	return true;
}

const struct command flame_command = {
	.name = "flame",
	.summary = "Write an interactive flame graph, as one page that works offline",
	.usage = "[OPTION...] [FILE...]",
	.examples = "xanalyze flame\n"
		    "xanalyze flame --comm gateway -o gateway.html boot.xrec",
	.groups = (const struct option_group *const[]){ &output_options, &reading_option_group,
	                                                &weight_option_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
