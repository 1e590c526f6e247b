/* --board and the other options that say how to reach one. */
#pragma once

#include "host/board/board.h"
#include "host/cli/command.h"

extern const struct option_group board_option_group;

/* The options borrow from the arguments and the environment. */
bool board_options_from_arguments(const struct arguments *arguments, struct board_options *out,
                                  struct error *err);
/* Starts to catch Ctrl-C, opens the board that the arguments name, and starts its agent. `*board` starts as
 * NULL, and must be closed even after a failure. */
bool reach_board(const struct arguments *arguments, struct board **board, struct error *err);
