#include <stdio.h>

#include "host/cli/reading.h"
#include "host/text/info.h"

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_JSON, 0, NULL, "Print one JSON object", NULL },
			{ 0 },
		},
};

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_READING struct reading reading = { 0 };
	if (!reading_open(&reading, arguments, err) || !reading_run(&reading, (struct consumer){ 0 }, err))
		return false;
	AUTO_BUFFER struct buffer text = { 0 };
	if (option_given(arguments, OPTION_JSON))
		describe_info_json(&text, analysis_overview(reading.analysis));
	else
		describe_info(&text, analysis_overview(reading.analysis));
	fputs(buffer_text(&text), stdout);
	return true;
}

const struct command info_command = {
	.name = "info",
	.summary = "Show a recording's details, quality and modules",
	.usage = "[OPTION...] [FILE...]",
	.examples = "xanalyze info\n"
		    "xanalyze info --json boot.xrec",
	.groups = (const struct option_group *const[]){ &output_options, &reading_option_group,
	                                                &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
