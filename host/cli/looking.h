/* What `stacks` and `crashes` share: from a board or from files, to a view of the threads. */
#pragma once

#include "common/plan.h"
#include "host/board/board.h"
#include "host/cli/command.h"
#include "host/history/looks.h"

typedef void looks_view(struct buffer *out, const struct looks *looks);

/* Reads the files that the operands name, and prints the view. */
bool look_in_files(const struct arguments *arguments, looks_view *view, struct error *err);
/* Runs a plan of one event, whose `setup` is for xassist; prints the view, and saves the recording with -o.
 */
bool look_on_board(const struct arguments *arguments, struct board *board, const struct plan *plan,
                   looks_view *view, struct error *err);
/* --stack and --stack-size, where a stack is needed. */
bool option_kept_stack(const struct arguments *arguments, struct event_request *event, struct error *err);
