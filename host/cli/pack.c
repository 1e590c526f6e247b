#include "host/export/pack.h"

#include <string.h>

#include "host/base/escape.h"
#include "host/base/fold.h"
#include "host/base/human.h"
#include "host/cli/output_file.h"
#include "host/wording/quality.h"

static const struct option_group output_options = {
	.title = "Output",
	.options =
		(const struct option_spec[]){
			{ OPTION_OUTPUT, 'o', "FILE", "The pack to write; - is stdout", NULL },
			{ OPTION_WITH_BINARIES, 0, NULL, "Add the binaries and their debug files", NULL },
			{ 0 },
		},
};

static void print_contents(FILE *out, const struct packer *packer, const struct overview *overview,
                           const char *path, uint64_t size)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "Packed ");
	describe_origin(&text, overview);
	buffer_printf(&text, " into ");
	escape_text(&text, strcmp(path, "-") ? path : "standard output");
	buffer_printf(&text, " (%s):\n", human_size(size).text);
	describe_pack(&text, packer, overview);
	describe_quality(&text, "", overview, &overview->tally);
	print_folded(out, buffer_text(&text));
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_READING struct reading reading = { .needs_lines = true };
	AUTO_RECORDING_FILE struct recording_file *file = NULL;
	const char *path = option_value(arguments, OPTION_OUTPUT, NULL);
	if (!path)
		return error_usage(err, "say where to write the pack: -o FILE");
	bool to_stdout = !strcmp(path, "-");

	if (!reading_open(&reading, arguments, err) || !output_check(path, &reading, err) ||
	    !recording_file_create(path, &file, err))
		return false;
	AUTO_PACKER struct packer packer = { .writer = pack_writer_new(file),
		                             .has_several_inputs = reading.paths.count > 1 };
	const struct overview *overview = analysis_overview(reading.analysis);
	uint64_t size;
	if (!reading_run(&reading, packer_consumer(&packer), err) ||
	    !packer_add_modules(&packer, overview, option_given(arguments, OPTION_WITH_BINARIES), err) ||
	    !pack_writer_finish(packer.writer, &overview->file, &size, err))
		return false;
	print_contents(to_stdout ? stderr : stdout, &packer, overview, path, size);
	return true;
}

const struct command pack_command = {
	.name = "pack",
	.summary = "Make one file that can be read anywhere, with its names resolved",
	.usage = "-o OUT [OPTION...] [FILE...]",
	.examples = "xanalyze pack -o slow-boot.xpack\n"
		    "xanalyze pack -o both.xpack --with-binaries cam1.xrec cam2.xrec",
	.groups = (const struct option_group *const[]){ &output_options, &reading_option_group,
	                                                &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
