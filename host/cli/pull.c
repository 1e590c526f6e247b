#include "host/board/pull.h"

#include <string.h>
#include <sys/stat.h>

#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/cli/board_options.h"
#include "host/cli/output_file.h"
#include "host/cli/store_options.h"
#include "host/cli/summary.h"

static const struct option_group pull_option_group = {
	"Output",
	(const struct option_spec[]){
		{ OPTION_OUTPUT, 'o', "FILE", "Default profile.xrec; an existing FILE is kept as FILE.old",
	          NULL },
		{ OPTION_STOP, 0, NULL, "End the recording, and delete it on the board once the copy is safe",
	          NULL },
		{ 0 },
	},
};

static bool pull_from_board(const struct arguments *arguments, struct pull_options *options, bool *is_running,
                            struct error *err)
{
	struct board_options board_options;
	AUTO_BOARD struct board *board = NULL;
	store_index_now(options->store); /* The agent would not wait for a large tree. */
	if (!board_options_from_arguments(arguments, &board_options, err) ||
	    !board_open(&board_options, &board, err))
		return false;
	AUTO_FREE char *remote_path =
		detached_path(board, arguments->operands.count ? arguments->operands.items[0] : NULL);
	options->remote_path = remote_path;
	if (board_is_local(board) && is_same_file(remote_path, options->path))
		return error_usage(err, "-o %s is the recording itself. Choose another name", options->path);
	return board_start_agent(board, err) && pull_recording(board, options, is_running, err);
}

static bool run(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	AUTO_STORE struct store *store = NULL;
	struct pull_options options = { .path = option_value(arguments, OPTION_OUTPUT, "profile.xrec"),
		                        .stops = option_given(arguments, OPTION_STOP) };
	struct stat existing;
	if (!*options.path || !strcmp(options.path, "-") ||
	    (stat(options.path, &existing) == 0 && !S_ISREG(existing.st_mode)))
		return error_usage(err, "pull verifies its copy, so -o needs the name of a file");
	interrupt_catch();
	if (!store_open_from_arguments(arguments, &store, err))
		return false;
	options.store = store;
	bool is_running = false, ok = pull_from_board(arguments, &options, &is_running, err);
	interrupt_release();
	if (!ok || !print_recording_summary("Pulled", options.path, NULL, NULL, store, err))
		return false;
	message_note(
		options.stops ? "The recording has ended, and is deleted on the board."
		: is_running
			? "The board goes on recording. 'pull --stop' ends that."
			: "The recording has ended, and is still on the board. 'pull --stop' deletes it there.");
	return true;
}

const struct command pull_command = {
	.name = "pull",
	.summary = "Fetch a recording that was left on a board, and its binaries",
	.usage = "[--board DEST] [OPTION...] [REMOTE_FILE]",
	.examples = "xanalyze pull --board root@cam\n"
		    "xanalyze pull --board root@cam --stop --debug-dir build/ -o night.xrec\n"
		    "xanalyze pull --board root@cam /data/boot.xrec\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &pull_option_group,
	                                                &store_option_group, NULL },
	.max_operands = 1,
	.run = run,
};
