#include "host/text/script.h"
#include "host/cli/reading.h"

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_FIELDS, 'F', "LIST",
	                  "Any of comm,pid,tid,cpu,time,period,event,trace,ip,sym,symoff,dso," HELP_LINE
	                  "srcline,iregs,uregs. +FIELD and -FIELD change the default",
	                  NULL },
			{ OPTION_SHOW_TASK_EVENTS, 0, NULL, "Also print forks, execs, renames and exits",
	                  NULL },
			{ 0 },
		},
};

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_READING struct reading reading = { 0 };
	AUTO_STRING_LIST string_list fields = option_list(arguments, OPTION_FIELDS);
	struct script script = { .out = stdout,
		                 .show_task_events = option_given(arguments, OPTION_SHOW_TASK_EVENTS) };
	if (!script_parse_fields(fields.items, fields.count, &script.fields, err))
		return false;
	reading.needs_lines = script.fields & FIELD_SRCLINE;
	if (!reading_open(&reading, arguments, err))
		return false;
	bool ok = reading_run(&reading, script_consumer(&script), err);
	script_free(&script);
	return ok;
}

const struct command script_command = {
	.name = "script",
	.summary = "Print every sample with its stack, as perf script does",
	.usage = "[OPTION...] [FILE...]",
	.examples = "xanalyze script\n"
		    "xanalyze script -F +pid,-period --show-task-events\n"
		    "xanalyze script -F ip,sym,uregs",
	.groups = (const struct option_group *const[]){ &output_options, &reading_option_group,
	                                                &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
