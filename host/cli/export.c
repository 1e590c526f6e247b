#include <string.h>

#include "host/cli/output_file.h"
#include "host/export/chrome.h"
#include "host/export/firefox.h"
#include "host/export/folded.h"
#include "host/export/pprof.h"
#include "host/export/speedscope.h"
#include "host/export/timeline_spans.h"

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
	if (isatty(fileno(out)))
		return error_usage(err,
		                   "a pprof file is gzipped, and would garble the terminal; give -o FILE");
	return true;
}

static bool write_folded(FILE *out, const struct selection *selection, struct error *err)
{
	(void)err;
	export_folded(out, selection);
	return true;
}

/* A format has one of the two functions. */
static const struct export_format {
	const char *name;
	bool (*write_sums)(FILE *out, const struct selection *selection, struct error *err);
	void (*write_timeline)(FILE *out, const struct timeline *timeline);
	bool has_lines, is_binary;
	bool has_marks; /* Hits, calls and spans. */
	bool has_cpu_lanes;
} formats[] = {
	{ "folded", .write_sums = write_folded },
	{ "pprof", .write_sums = export_pprof, .has_lines = true, .is_binary = true },
	{ "firefox", .write_timeline = export_firefox, .has_marks = true },
	{ "speedscope", .write_timeline = export_speedscope, .has_lines = true },
	{ "chrome", .write_timeline = export_chrome, .has_marks = true, .has_cpu_lanes = true },
};

static bool export_sums(struct reading *reading, const struct export_format *format, const char *path,
                        struct error *err)
{
	AUTO_PROFILE struct profile profile = { 0 };
	FILE *out;
	if (!reading_run(reading, profile_consumer(&profile), err) || !output_open(path, &out, err))
		return false;
	const struct selection selection = analysis_selection(reading->analysis, &profile);
	if ((format->is_binary && !refuse_terminal(out, err)) || !format->write_sums(out, &selection, err)) {
		output_close(out, path, &(struct error){ 0 });
		return false;
	}
	return output_close(out, path, err);
}

static bool export_timeline(struct reading *reading, const struct export_format *format, const char *path,
                            struct error *err)
{
	AUTO_TIMELINE struct timeline timeline = { .weight = reading->weight,
		                                   .wants_marks = format->has_marks,
		                                   .wants_scheduling = reading->filter.event != NULL };
	FILE *out;
	if (!reading_run(reading, timeline_consumer(&timeline), err) || !output_open(path, &out, err))
		return false;
	timeline.overview = analysis_overview(reading->analysis);
	timeline.shown = analysis_selection(reading->analysis, NULL).event;
	if (format->has_marks)
		timeline_add_history(&timeline, analysis_history(reading->analysis), reading->during);
	format->write_timeline(out, &timeline);
	return output_close(out, path, err);
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_READING struct reading reading = { .weight = &weight_samples };
	const char *names[ARRAY_LEN(formats) + 1] = { NULL };
	for (size_t i = 0; i < ARRAY_LEN(formats); i++)
		names[i] = formats[i].name;
	int index = 0;
	if (!option_given(arguments, OPTION_FORMAT))
		return error_usage(err, "say which format to write: --format folded, pprof, firefox, "
		                        "speedscope or chrome");
	if (!option_choice(arguments, OPTION_FORMAT, names, &index, err) ||
	    !option_weight(arguments, &reading.weight, err))
		return false;
	const struct export_format *format = &formats[index];
	const char *path = option_value(arguments, OPTION_OUTPUT, "-");
	if (format->is_binary && !strcmp(path, "-") && !refuse_terminal(stdout, err))
		return false;

	reading.needs_lines = format->has_lines;
	reading.needs_history = format->has_marks;
	reading.needs_cpu_lanes = format->has_cpu_lanes;
	if (!reading_open(&reading, arguments, err) || !output_check(path, &reading, err))
		return false;
	if (format->write_sums)
		return export_sums(&reading, format, path, err);
	return export_timeline(&reading, format, path, err);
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
