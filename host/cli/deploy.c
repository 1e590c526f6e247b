#include <stdio.h>

#include "host/base/escape.h"
#include "host/base/interrupt.h"
#include "host/base/message.h"
#include "host/board/assistant.h"
#include "host/cli/board_options.h"
#include "host/cli/store_options.h"

/* A serial line would take half as long again. `crashes --catch` sends it anyway, and then installs it. */
static bool add_assistant(struct board *board, const struct board_options *options, struct error *err)
{
	if (board_route_of(options->destination) == BOARD_BY_SERIAL)
		return true;
	if (!board_start_agent(board, err) || !assistant_install(board, err))
		return false;
	AUTO_FREE char *library = board_install_heap_library(board, board_deployment(board)->arch, err);
	return library;
}

static bool run_deploy(const struct arguments *arguments, int *status, struct error *err)
{
	(void)status;
	struct board_options options;
	AUTO_BOARD struct board *board = NULL;
	interrupt_catch();
	if (!board_options_from_arguments(arguments, &options, err) || !board_open(&options, &board, err))
		return false;
	struct error why;
	if (!add_assistant(board, &options, &why))
		message_warning("xassist and the heap library were not both installed: %s", why.text);
	const struct deployment *deployment = board_deployment(board);
	AUTO_BUFFER struct buffer path = { 0 };
	escape_text(&path, deployment->agent_path);
	printf("The %s agent %s installed as %s\n", deployment->arch->name,
	       deployment->was_there ? "was already" : "is now", buffer_text(&path));
	return true;
}

const struct command deploy_command = {
	.name = "deploy",
	.summary = "Install the agent on a board or this machine, and do nothing else",
	.usage = "[--board DEST] [OPTION...]",
	.examples = "xanalyze deploy --board root@cam\n"
		    "xanalyze deploy --board root@cam --agent-dir /data/xanalyze\n",
	.groups = (const struct option_group *const[]){ &board_option_group, &store_option_group, NULL },
	.run = run_deploy,
};
