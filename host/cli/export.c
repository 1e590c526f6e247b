#include <inttypes.h>
#include <string.h>

#include "host/base/message.h"
#include "host/cli/output_file.h"
#include "host/export/chrome.h"
#include "host/export/core.h"
#include "host/export/firefox.h"
#include "host/export/folded.h"
#include "host/export/pprof.h"
#include "host/export/speedscope.h"
#include "host/export/timeline_spans.h"

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_FORMAT, 0, "FORMAT", "folded, pprof, firefox, speedscope, chrome or core",
	                  NULL },
			{ OPTION_OUTPUT, 'o', "FILE", "Write to FILE instead of stdout", NULL },
			{ 0 },
		},
};

static bool refuse_terminal(FILE *out, struct error *err)
{
	if (isatty(fileno(out)))
		return error_usage(err, "that format is binary, and would garble the terminal. Give -o FILE");
	return true;
}

static bool write_folded(FILE *out, const struct selection *selection, struct error *err)
{
	(void)err;
	export_folded(out, selection);
	return true;
}

/* A format has one of the two functions, but for a core. */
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
	{ "core", .is_binary = true },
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
	timeline.weight = reading->weight;
	timeline.overview = analysis_overview(reading->analysis);
	timeline.shown = analysis_selection(reading->analysis, NULL).event;
	if (format->has_marks)
		timeline_add_history(&timeline, analysis_history(reading->analysis), reading->during);
	format->write_timeline(out, &timeline);
	return output_close(out, path, err);
}

/* Of several looks at one pid, the last. */
static bool choose_look(const struct looks *looks, const struct look **chosen, struct error *err)
{
	*chosen = NULL;
	vec_for_each(look, &looks->list) {
		if (look->is_from_signal || thread_has(look->threads.items, DUMP_HAD_NO_ROOM))
			continue;
		if (*chosen && (*chosen)->pid != look->pid)
			return error_set(err,
			                 "a core holds one process, and there are several, such as %" PRIu32
			                 " and %" PRIu32 ". Choose one with --pid",
			                 (*chosen)->pid, look->pid);
		*chosen = look;
	}
	return *chosen ||
	       error_set(
		       err,
		       "there is no process to make a core of. That needs a file from 'crashes -o' or 'stacks -o'");
}

static void advise_on_core(const struct look *look, const char *path)
{
	const struct module *program = look->program;
	if (!thread_has(look->threads.items, DUMP_IS_FULL))
		message_warning(
			"only addresses were kept, so other registers read as 0. To see variables, use --stack full.");
	if (program && program->files.binary.path)
		message_note("Open it with: gdb-multiarch -e %s -s %s -c %s", program->files.binary.path,
		             program->files.debug.path ?: program->files.binary.path,
		             strcmp(path, "-") ? path : "FILE");
	else
		message_warning("the program's file was not found. Give it with --sysroot or --debug-dir.");
}

static bool export_look(struct reading *reading, const char *path, struct error *err)
{
	AUTO_LOOKS struct looks looks = { .keeps_words = true };
	AUTO_BUFFER struct buffer core = { 0 };
	const struct look *look;
	if (!reading_run(reading, looks_consumer(&looks), err) || !choose_look(&looks, &look, err) ||
	    !export_core(&core, look, err) || !output_write(path, &core, err))
		return false;
	advise_on_core(look, path);
	return true;
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_READING struct reading reading = { .weight = &weight_samples, .prefers_heap = true };
	const char *names[ARRAY_LEN(formats) + 1] = { NULL };
	for (size_t i = 0; i < ARRAY_LEN(formats); i++)
		names[i] = formats[i].name;
	int index = 0;
	if (!option_given(arguments, OPTION_FORMAT))
		return error_usage(err, "say which format to write: --format folded, pprof, firefox, "
		                        "speedscope, chrome or core");
	if (!option_choice(arguments, OPTION_FORMAT, names, &index, err))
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
	return format->write_timeline ? export_timeline(&reading, format, path, err)
	                              : export_look(&reading, path, err);
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a profile in another tool's format",
	.usage = "--format FORMAT [OPTION...] [FILE...]",
	.examples = "xanalyze export --format folded -o profile.folded\n"
		    "xanalyze export --format pprof --weight period -o profile.pb.gz\n"
		    "xanalyze export --format firefox -o profile.json\n"
		    "xanalyze export --format chrome --weight wall -o trace.json\n"
		    "xanalyze export --format core --pid 412 -o core crashes.xrec\n"
		    "xanalyze export --format folded --weight period --pid 412 boot.xrec",
	.groups = (const struct option_group *const[]){ &output_options, &reading_option_group,
	                                                &weight_option_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
