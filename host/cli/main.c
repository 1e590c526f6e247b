#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/base/message.h"
#include "host/base/shrunk_file.h"
#include "host/base/signal_settings.h"
#include "host/base/typed_text.h"
#include "host/cli/command.h"
#include "host/probe/name_pattern.h"

#define BOARD_COMMANDS(X) X(record) X(trace) X(stacks) X(crashes) X(pull) X(deploy) X(doctor) X(list) X(stat)
#define VIEW_COMMANDS(X) X(top) X(report) X(annotate) X(flame) X(diff) X(script) X(export) X(pack) X(info)
#define COMMANDS(X) BOARD_COMMANDS(X) VIEW_COMMANDS(X) X(probe)

#define DECLARE(name) extern const struct command name##_command;
#define ENTRY(name) &name##_command,

COMMANDS(DECLARE)

static const struct command *const commands[] = { COMMANDS(ENTRY) };

enum {
	STATUS_FAILURE = 1,
	STATUS_WRONG_CALL = 2
};

static void print_overview(FILE *out)
{
	fputs("Usage: xanalyze COMMAND [OPTION...]\n\n"
	      "Profiles and traces programs on an embedded Linux board, or on this machine.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n  xanalyze record --board root@cam -p 412 --duration 10s\n  xanalyze report\n\n"
	      "'xanalyze COMMAND --help' describes a command, and 'xanalyze --version' gives the version.\n",
	      out);
}

static int status_of_printing(void)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	message_error("cannot write the output: %s", strerror(errno));
	return STATUS_FAILURE;
}

static int run(const struct command *command, char **argv)
{
	struct arguments arguments = { 0 };
	struct error err = { 0 };
	int status = 0;
	bool ok = arguments_parse(command, argv, &arguments, &err);
	if (ok && option_given(&arguments, OPTION_HELP))
		command_print_help(command);
	else if (ok)
		ok = command->run(&arguments, &status, &err);
	arguments_free(&arguments);
	if (ok)
		return status_of_printing() ?: status;
	if (err.kind != ERROR_USAGE) {
		message_error("%s", err.text);
		return STATUS_FAILURE;
	}
	message_error("%s\nSee 'xanalyze %s --help'.", err.text, command->name);
	return STATUS_WRONG_CALL;
}

static int refuse_command(const char *name)
{
	AUTO_BUFFER struct buffer hint = { 0 };
	struct suggestions near = { .wanted = name };
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		suggestions_offer(&near, commands[i]->name);
	suggestions_keep_nearest(&near);
	message_error("unknown command '%s'%s\nSee 'xanalyze --help'.", name, suggestions_text(&near, &hint));
	return STATUS_WRONG_CALL;
}

int main(int argc, char **argv)
{
	signal_settings_init();
	exit_if_mapped_file_shrinks();
	if (argc < 2) {
		print_overview(stderr);
		return STATUS_WRONG_CALL;
	}
	drop_line_ending(argv[1]);
	bool wants_help = !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
	if (wants_help && argc == 2) {
		print_overview(stdout);
		return status_of_printing();
	}
	if (!strcmp(argv[1], "--version")) {
		puts("xanalyze " XANALYZE_VERSION);
		return status_of_printing();
	}
	const char *name = argv[wants_help ? 2 : 1];
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return run(commands[i], wants_help ? (char *[]){ "--help", NULL } : argv + 2);
	return refuse_command(name);
}
