/* Advice for a plan that failed because it names something that the board does not have. */
#pragma once

#include "common/plan.h"
#include "host/board/board.h"

/* Adds to `err` if the command is on this machine instead, or a tracepoint has a similar name. */
void advise_on_missing_names(struct board *board, const struct plan *plan, struct error *err);
