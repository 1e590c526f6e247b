#include "host/cli/board_options.h"

#include "host/base/interrupt.h"

const struct option_group board_option_group = {
	"Reaching a board",
	(const struct option_spec[]){
		{ .id = OPTION_BOARD,
	          .value_name = "DEST",
	          .help = "An ssh destination, serial:DEVICE[,BAUD] or adb:[SERIAL]." HELP_LINE
	                  "Default: $XANALYZE_BOARD, or else this machine" },
		{ .id = OPTION_LOGIN,
	          .value_name = "USER",
	          .help = "The user for a serial console's login prompt." HELP_LINE
	                  "The password is $XANALYZE_PASSWORD, or is asked for" },
		{ .id = OPTION_SSH,
	          .value_name = "'CMD ARGS'",
	          .help = "Run this in place of ssh; default $XANALYZE_SSH" },
		{ .id = OPTION_SUDO, .help = "Start the agent through sudo -n" },
		{ .id = OPTION_AGENT_DIR, .value_name = "DIR", .help = "Where the agent goes on the board" },
		{ 0 },
	},
};

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

bool board_options_from_arguments(const struct arguments *arguments, struct board_options *out,
                                  struct error *err)
{
	*out = (struct board_options){
		.destination = option_value(arguments, OPTION_BOARD, from_environment("XANALYZE_BOARD")),
		.ssh_program = option_value(arguments, OPTION_SSH, from_environment("XANALYZE_SSH")),
		.login = option_value(arguments, OPTION_LOGIN, NULL),
		.agent_dir = option_value(arguments, OPTION_AGENT_DIR, NULL),
		.use_sudo = option_given(arguments, OPTION_SUDO),
	};
	enum board_route route = board_route_of(out->destination);
	if (out->login && route != BOARD_BY_SERIAL)
		return error_usage(err,
		                   "--login is for --board serial:DEVICE. With ssh, give --board USER@HOST");
	if (option_given(arguments, OPTION_SSH) && (route == BOARD_BY_SERIAL || route == BOARD_BY_ADB))
		return error_usage(err, "--ssh does not apply to --board %s", out->destination);
	return out->destination || !option_given(arguments, OPTION_SSH) ||
	       error_usage(err, "--ssh needs a board. Give --board DEST, or set XANALYZE_BOARD");
}

bool reach_board(const struct arguments *arguments, struct board **board, struct error *err)
{
	struct board_options options;
	interrupt_catch();
	return board_options_from_arguments(arguments, &options, err) && board_open(&options, board, err) &&
	       board_start_agent(*board, err);
}
