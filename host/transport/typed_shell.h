/*
 * Runs commands through a terminal on a board that has nothing of ours yet, with only sh and its printf or
 * echo; head and base64 make it faster. It is slow, and is there to install and start the relay.
 *
 * A small loop on the board reads lines, and runs one only if it comes twice in a row, or if we confirm it
 * after seeing its echo. Answers are printed twice too. So noise can make either side wait, and never changes
 * what runs.
 */
#pragma once

#include "host/transport/line.h"
#include "host/transport/transport.h"

/* Starts that loop from any shell. Two empty lines end it, and so does silence if its sh can tell. */
extern const char typed_shell_command[];
/* Whether the line has heard the loop's first words. */
bool typed_shell_has_started(const struct terminal_line *line);

/* Starts zeroed but for `line`, once the loop has started. */
struct typed_shell {
	struct terminal_line *line;
	unsigned question_count;
	bool has_printf, has_echo;
};

/* `output` gets the command's stdout and stderr, as text. */
bool typed_shell_run(struct typed_shell *shell, const struct transport_call *call, struct buffer *output,
                     int *status, struct error *err);

/* Gives the keys that replace the loop with a shell command. They may be typed until it shows itself. */
bool typed_shell_prepare_exec(struct typed_shell *shell, const char *command, struct buffer *keys,
                              struct error *err);
