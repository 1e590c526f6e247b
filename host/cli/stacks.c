#include "host/base/message.h"
#include "host/cli/board_options.h"
#include "host/cli/looking.h"
#include "host/cli/plan_options.h"
#include "host/cli/store_options.h"
#include "host/syscall/stop_rules.h"
#include "host/text/threads.h"

static const struct option_group stacks_option_group = {
	"What to look at",
	(const struct option_spec[]){
		{ OPTION_PID, 'p', "PID|NAME,...", "These processes", NULL },
		{ OPTION_TID, 't', "TID,...", "These threads", NULL },
		{ OPTION_ALL_CPUS, 'a', NULL, "The whole system", NULL },
		{ OPTION_STACK, 0, "MODE", "pointers (default: only code and stack addresses) or full",
	          NULL },
		{ OPTION_STACK_SIZE, 0, "N", "Bytes of stack to look at; default 32768, at most 65528",
	          NULL },
		{ OPTION_OUTPUT, 'o', "FILE", "Also save a recording, with one sample for each thread",
	          NULL },
		{ OPTION_JSON, 0, NULL, "Print JSON", NULL },
		{ 0 },
	},
};

static bool look_now(const struct arguments *arguments, struct planned *planned, looks_view *view,
                     struct error *err)
{
	struct event_request event = { .kind = EVENT_THREADS, .name = "stacks", .period = 1 };
	AUTO_BOARD struct board *board = NULL;
	if (!option_given(arguments, OPTION_PID) && !option_given(arguments, OPTION_TID) &&
	    !option_given(arguments, OPTION_ALL_CPUS))
		return error_usage(err, "nothing to look at. Give -p PID, -p NAME, -t TID, -a, or a file");
	if (!plan_read_targets(arguments, planned, err) || !option_kept_stack(arguments, &event, err) ||
	    !reach_board(arguments, &board, err))
		return false;
	AUTO_BUFFER struct buffer question = { 0 };
	write_dump_question(&question, board_deployment(board)->arch, &planned->plan, &event, 0);
	event.setup = cursor_over(question.data, question.size);
	if (look_on_board(arguments, board, &(struct plan){ &event, .event_count = 1 }, view, err))
		return true;
	board_reword_error(board, err);
	return false;
}

static void describe_or_warn(struct buffer *out, const struct looks *looks)
{
	if (!looks->list.count)
		message_warning(
			"there are no threads to show. Give a core, or a file from 'stacks -o' or 'crashes -o'.");
	describe_looks(out, looks);
}

static bool run_stacks(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	static const enum option_id for_boards[] = { OPTION_PID,    OPTION_TID,        OPTION_ALL_CPUS,
		                                     OPTION_STACK,  OPTION_STACK_SIZE, OPTION_OUTPUT,
		                                     END_OF_OPTIONS };
	looks_view *view = option_given(arguments, OPTION_JSON) ? describe_looks_json : describe_or_warn;
	if (arguments->operands.count)
		return refuse_options(arguments, for_boards, "does not go with a file", err) &&
		       look_in_files(arguments, view, err);
	__attribute__((cleanup(planned_free))) struct planned planned = { 0 };
	return look_now(arguments, &planned, view, err);
}

const struct command stacks_command = {
	.name = "stacks",
	.summary = "Print every thread's state and stack now, and name deadlocks",
	.usage = "[--board DEST] [OPTION...] {-p PID|NAME | -t TID | -a | FILE...}",
	.examples = "xanalyze stacks --board root@cam -p camd --debug-dir build/\n"
		    "xanalyze stacks --board root@cam -a -o hang.xrec\n"
		    "xanalyze stacks --json hang.xrec\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &stacks_option_group,
	                                                &store_option_group, NULL },
	.max_operands = SIZE_MAX,
	.run = run_stacks,
};
