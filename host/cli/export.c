#include <string.h>

#include "host/cli/output_file.h"
#include "host/export/chrome.h"
#include "host/export/firefox.h"
#include "host/export/folded.h"
#include "host/export/pprof.h"
#include "host/export/speedscope.h"
#include "host/export/timeline_spans.h"

enum format {
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_FIREFOX,
	FORMAT_SPEEDSCOPE,
	FORMAT_CHROME,
};

static const char *const format_names[] = { "folded", "pprof", "firefox", "speedscope", "chrome", NULL };

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_FORMAT, 0, "FORMAT", "folded, pprof, firefox, speedscope or chrome", NULL },
			{ OPTION_OUTPUT, 'o', "FILE", "Write to FILE instead of stdout", NULL },
			{ 0 },
		},
};

static bool refuse_terminal(FILE *out, struct error *err)
{
	return !isatty(fileno(out)) ||
	       error_usage(err, "a pprof file is gzipped, and would garble the terminal; give -o FILE");
}

static bool export_sums(struct reading *reading, enum format format, const struct weight *weight,
                        const char *path, struct error *err)
{
	AUTO_PROFILE struct profile profile = { 0 };
	const struct overview *overview = pipeline_overview(reading->pipeline);
	FILE *out;
	if (!reading_run(reading, profile_consumer(&profile), err) || !output_open(path, &out, err))
		return false;
	if (format == FORMAT_FOLDED) {
		export_folded(out, &profile, overview_main_event(overview), weight);
	} else if (!refuse_terminal(out, err) || !export_pprof(out, &profile, overview, weight, err)) {
		output_close(out, path, &(struct error){ 0 });
		return false;
	}
	return output_close(out, path, err);
}

static bool export_timeline(struct reading *reading, enum format format, const struct weight *weight,
                            const char *path, struct error *err)
{
	AUTO_TIMELINE struct timeline timeline = { .overview = pipeline_overview(reading->pipeline),
		                                   .weight = weight,
		                                   .wants_marks = format != FORMAT_SPEEDSCOPE,
		                                   .wants_scheduling = reading->filter.event != NULL };
	FILE *out;
	reading->needs_history = timeline.wants_marks;
	if (!reading_run(reading, timeline_consumer(&timeline), err) || !output_open(path, &out, err))
		return false;
	if (reading->needs_history)
		timeline_add_history(&timeline, &reading->replay.history, reading->replay.during);
	if (format == FORMAT_FIREFOX)
		export_firefox(out, &timeline);
	else if (format == FORMAT_CHROME)
		export_chrome(out, &timeline);
	else
		export_speedscope(out, &timeline);
	return output_close(out, path, err);
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	const struct weight *weight = &weight_samples;
	int format = 0;
	if (!option_given(arguments, OPTION_FORMAT))
		return error_usage(err, "say which format to write: --format folded, pprof, firefox, "
		                        "speedscope or chrome");
	if (!option_choice(arguments, OPTION_FORMAT, format_names, &format, err) ||
	    !option_weight(arguments, &weight, err))
		return false;
	const char *path = option_value(arguments, OPTION_OUTPUT, "-");
	if (format == FORMAT_PPROF && !strcmp(path, "-") && !refuse_terminal(stdout, err))
		return false;

	AUTO_READING struct reading reading = { .needs_lines = format == FORMAT_PPROF ||
		                                               format == FORMAT_SPEEDSCOPE };
	if (!reading_open(&reading, arguments, err) || !output_check(path, &reading, err))
		return false;
	return format == FORMAT_FOLDED || format == FORMAT_PPROF
	               ? export_sums(&reading, (enum format)format, weight, path, err)
	               : export_timeline(&reading, (enum format)format, weight, path, err);
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a profile in another tool's format",
	.usage = "--format FORMAT [OPTION...] [FILE...]",
	.examples = "xanalyze export --format folded -o profile.folded\n"
		    "xanalyze export --format pprof --weight period -o profile.pb.gz\n"
		    "xanalyze export --format firefox -o profile.json\n"
		    "xanalyze export --format chrome --weight wall -o trace.json\n"
		    "xanalyze export --format folded --weight period --pid 412 boot.xrec",
	.groups = (const struct option_group *const[]){ &output_options, &reading_option_group,
	                                                &weight_option_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
