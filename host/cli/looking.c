#include "host/cli/looking.h"

#include <string.h>

#include "host/base/fold.h"
#include "host/board/assistant.h"
#include "host/board/capture.h"
#include "host/cli/plan_options.h"
#include "host/cli/store_options.h"
#include "host/history/analysis.h"

static const struct analysis_options with_lines = { .pipeline.naming.with_lines = true };

static bool show_view(struct looks *looks, looks_view *view, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	looks_finish(looks);
	view(&text, looks);
	if (text.failed)
		return error_set(err, "cannot write the output: out of memory");
	print_view(stdout, buffer_text(&text));
	return true;
}

bool look_in_files(const struct arguments *arguments, looks_view *view, struct error *err)
{
	AUTO_STORE struct store *store = NULL;
	if (!store_open_from_arguments(arguments, &store, err))
		return false;
	struct analysis *analysis = analysis_new(store, &with_lines);
	AUTO_LOOKS struct looks looks = { 0 };
	bool ok = analysis_read(analysis, arguments->operands.items, arguments->operands.count,
	                        looks_consumer(&looks), err) &&
	          show_view(&looks, view, err);
	analysis_free(analysis);
	return ok;
}

static bool go_on(void *context)
{
	(void)context;
	return true;
}

bool look_on_board(const struct arguments *arguments, struct board *board, const struct plan *plan,
                   looks_view *view, struct error *err)
{
	const char *path = option_value(arguments, OPTION_OUTPUT, NULL);
	AUTO_STORE struct store *store = NULL;
	AUTO_RECORDING_FILE struct recording_file *file = NULL;
	if (path && !strcmp(path, "-"))
		return error_usage(err, "the stacks go to stdout, so -o needs a file");
	if (!store_open_from_arguments(arguments, &store, err) ||
	    (path && !recording_file_create(path, &file, err)))
		return false;
	struct analysis *analysis = analysis_new(store, &with_lines);
	AUTO_LOOKS struct looks looks = { 0 };
	const struct capture_options options = { plan, store, file, STDERR_FILENO,
		                                 .live = { analysis_sink(analysis, looks_consumer(&looks)),
		                                           .needs_files = true, .refresh = go_on } };
	struct capture_result result;
	assistant_send(board);
	bool ok = capture_run(board, &options, &result, err) && (!file || recording_file_finish(file, err)) &&
	          show_view(&looks, view, err);
	analysis_free(analysis);
	return ok;
}

bool option_kept_stack(const struct arguments *arguments, struct event_request *event, struct error *err)
{
	return option_stack(arguments, event, err) &&
	       (event->stack_mode != STACK_NONE || error_usage(err, "--stack takes pointers or full here"));
}
