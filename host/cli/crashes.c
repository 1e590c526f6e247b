#include "host/text/crashes.h"

#include "host/base/human.h"
#include "host/base/message.h"
#include "host/board/assistant.h"
#include "host/cli/board_options.h"
#include "host/cli/looking.h"
#include "host/cli/store_options.h"

static const struct option_group catch_option_group = {
	"Catching",
	(const struct option_spec[]){
		{ OPTION_CATCH, 0, NULL, "Start catching every crash on the board, and return", NULL },
		{ OPTION_STOP, 0, NULL, "Stop catching crashes, and restore the earlier handler", NULL },
		{ OPTION_DIR, 0, "DIR",
	          "The board's folder for crashes." HELP_LINE
	          "Default: the one in use, or one beside the agent",
	          NULL },
		{ OPTION_ROOM, 0, "SIZE", "With --catch: disk space for crashes; 64K to 4M, default 1M",
	          NULL },
		{ OPTION_STACK, 0, "MODE",
	          "With --catch: pointers (default: only code and stack addresses) or full", NULL },
		{ OPTION_STACK_SIZE, 0, "N",
	          "With --catch: bytes of stack to look at; default 32768, at most 65528", NULL },
		{ 0 },
	},
};

static const struct option_group crash_output_group = {
	"Output",
	(const struct option_spec[]){
		{ OPTION_OUTPUT, 'o', "FILE",
	          "Also save a recording, with one sample for each thread of each crash", NULL },
		{ OPTION_JSON, 0, NULL, "Print JSON", NULL },
		{ 0 },
	},
};

struct crash_call {
	const char *folder; /* "" if none was given. */
	struct event_request event;
	uint64_t room;
	looks_view *view;
};

static bool start_catching(struct board *board, const struct crash_call *call, struct error *err)
{
	AUTO_FREE char *usual = board_path_beside_agent(board, "crashes");
	AUTO_BUFFER struct buffer question = { 0 };
	AUTO_BUFFER struct buffer answer = { 0 };
	buffer_varint(&question, QUESTION_CATCH);
	buffer_string(&question, *call->folder ? call->folder : usual);
	buffer_varint(&question, call->event.stack_mode);
	buffer_varint(&question, call->event.stack_size);
	buffer_varint(&question, call->room);
	if (!assistant_install(board, err) || !assistant_answer(board, &question, &answer, err))
		return false;
	message_note(
		"Catching crashes until the next boot, into at most %s in %s.\n'xanalyze crashes' shows them, and --stop ends it.",
		human_size(call->room).text, buffer_text(&answer));
	return true;
}

/* `folder` gets the one that was in use, or "". */
static bool stop_catching(struct board *board, struct buffer *folder, struct error *err)
{
	AUTO_BUFFER struct buffer question = { 0 };
	buffer_varint(&question, QUESTION_STOP_CATCHING);
	if (!assistant_answer(board, &question, folder, err))
		return false;
	message_note(*buffer_text(folder) ? "Crashes are no longer caught."
	                                  : "Crashes were not being caught.");
	return true;
}

static bool fetch_crashes(const struct arguments *arguments, struct board *board, struct crash_call *call,
                          struct error *err)
{
	AUTO_BUFFER struct buffer stopped = { 0 };
	if (option_given(arguments, OPTION_STOP) && !stop_catching(board, &stopped, err))
		return false;
	AUTO_FREE char *usual = board_path_beside_agent(board, "crashes");
	AUTO_BUFFER struct buffer question = { 0 };
	buffer_varint(&question, QUESTION_CAUGHT);
	buffer_varint(&question, 0);
	buffer_string(&question, *call->folder ? call->folder : buffer_text(&stopped));
	buffer_string(&question, usual);
	call->event.setup = cursor_over(question.data, question.size);
	return look_on_board(arguments, board, &(struct plan){ &call->event, .event_count = 1 }, call->view,
	                     err);
}

static bool read_call(const struct arguments *arguments, struct crash_call *call, struct error *err)
{
	static const enum option_id for_boards[] = { OPTION_CATCH, OPTION_STOP, OPTION_DIR, OPTION_OUTPUT,
		                                     END_OF_OPTIONS },
				    for_catching[] = { OPTION_ROOM, OPTION_STACK, OPTION_STACK_SIZE,
		                                       END_OF_OPTIONS },
				    for_showing[] = { OPTION_STOP, OPTION_JSON, END_OF_OPTIONS };
	bool catches = option_given(arguments, OPTION_CATCH);
	*call = (struct crash_call){ option_value(arguments, OPTION_DIR, ""),
		                     { .kind = EVENT_THREADS, .name = "crashes", .period = 1 },
		                     DEFAULT_CRASH_ROOM,
		                     option_given(arguments, OPTION_JSON) ? describe_crashes_json
		                                                          : describe_crashes };
	/* As on the board, and as with record --detach. */
	if (catches && !*call->folder)
		call->folder = option_value(arguments, OPTION_OUTPUT, "");
	return (!arguments->operands.count ||
	        refuse_options(arguments, for_boards, "does not go with a file", err)) &&
	       refuse_options(arguments, catches ? for_showing : for_catching,
	                      catches ? "does not go with --catch" : "goes with --catch", err) &&
	       option_kept_stack(arguments, &call->event, err) &&
	       option_size(arguments, OPTION_ROOM, MIN_CRASH_ROOM, MAX_CRASH_ROOM, &call->room, err);
}

static bool run_crashes(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	struct crash_call call;
	if (!read_call(arguments, &call, err))
		return false;
	if (arguments->operands.count)
		return look_in_files(arguments, call.view, err);
	AUTO_BOARD struct board *board = NULL;
	if (reach_board(arguments, &board, err) &&
	    (option_given(arguments, OPTION_CATCH) ? start_catching(board, &call, err)
	                                           : fetch_crashes(arguments, board, &call, err)))
		return true;
	if (board)
		board_reword_error(board, err);
	return false;
}

const struct command crashes_command = {
	.name = "crashes",
	.summary = "Catch crashes on a board, and explain them or core files",
	.usage = "[--board DEST] [OPTION...] [--catch | --stop | FILE...]",
	.examples = "xanalyze crashes --board root@cam --catch --dir /data/crashes\n"
		    "xanalyze crashes --board root@cam --debug-dir build/\n"
		    "xanalyze crashes --board root@cam --stop -o crashes.xrec\n"
		    "xanalyze crashes --sysroot rootfs/ core.412\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &catch_option_group,
	                                                &crash_output_group, &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run_crashes,
};
