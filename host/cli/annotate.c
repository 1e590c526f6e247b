#include "host/text/annotate.h"

#include <stdio.h>

#include "host/base/fold.h"
#include "host/base/message.h"
#include "host/cli/reading.h"
#include "host/wording/header.h"

#define DEFAULT_CONTEXT 3

static const struct option_group source_option_group = {
	"Source",
	(const struct option_spec[]){
		{ OPTION_SOURCE_MAP, 0, "OLD=NEW", "Find sources built under OLD in NEW; repeatable", NULL },
		{ OPTION_SOURCE_DIR, 0, "DIR", "Find sources in DIR, by the end of their paths; repeatable",
	          NULL },
		{ OPTION_CONTEXT, 0, "N", "Lines of context around each line with samples; default 3", NULL },
		{ 0 },
	},
};

/* It fails only if none of the functions has lines. */
static bool print_functions(const struct annotation *annotation, const function_list *functions,
                            struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	describe_selection_header(&text, &annotation->selection);
	bool any = false;
	vec_for_each(function, functions) {
		if (describe_annotation(&text, annotation, *function, err))
			any = true;
		else if (any || function + 1 < functions->items + functions->count)
			message_warning("%s", err->text);
	}
	if (any)
		print_view(stdout, buffer_text(&text));
	return any;
}

static bool annotate(const struct arguments *arguments, struct annotation annotation, struct error *err)
{
	AUTO_READING struct reading reading = { .needs_lines = true, .prefers_heap = true };
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_FUNCTION_LIST function_list functions = { 0 };
	struct arguments inputs = *arguments;
	inputs.operands.items++;
	inputs.operands.count--;
	if (!reading_open(&reading, &inputs, err) || !reading_run(&reading, profile_consumer(&profile), err))
		return false;
	annotation.selection = analysis_selection(reading.analysis, &profile);
	return profile_find_functions(&annotation.selection, arguments->operands.items[0], &functions, err) &&
	       print_functions(&annotation, &functions, err);
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	if (!arguments->operands.count)
		return error_usage(err, "say which function to annotate");
	struct annotation annotation = { .selection.weight = &weight_period, .context = DEFAULT_CONTEXT };
	bool ok = option_weight(arguments, &annotation.selection.weight, err) &&
	          option_number(arguments, OPTION_CONTEXT, 0, UINT32_MAX, &annotation.context, err) &&
	          option_source_search(arguments, &annotation.search, err) &&
	          annotate(arguments, annotation, err);
	vec_free(&annotation.search.maps);
	vec_free(&annotation.search.folders);
	return ok;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's source lines with their shares",
	.usage = "[OPTION...] FUNC [FILE...]",
	.examples = "xanalyze annotate parse_frame\n"
		    "xanalyze annotate parse_frame boot.xrec --source-dir ~/src/camd\n"
		    "xanalyze annotate Queue::push --source-map /usr/src/debug/camd/1.0=.",
	.groups = (const struct option_group *const[]){ &source_option_group, &reading_option_group,
	                                                &weight_option_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run,
};
