/* Questions for xassist. See common/assistant.h. The agent must be running. */
#pragma once

#include "common/assistant.h"
#include "host/board/board.h"

/* Gives the agent the program, unless it has it. */
void assistant_send(struct board *board);
/* Appends the contents of the answer, or fails with the assistant's reason. The agent then has the program.
 */
bool assistant_answer(struct board *board, const struct buffer *question, struct buffer *answer,
                      struct error *err);

/* Puts it beside the agent, for `xagent crashes`, unless that build is there. */
bool assistant_install(struct board *board, struct error *err);

/* The path of the file that a bare name means. `process` and `command` may be NULL. The caller frees it. */
char *board_find_library(struct board *board, const char *name, const char *process, const char *command,
                         struct error *err);
bool board_try_breakpoints(struct board *board, struct breakpoint_trial *out, struct error *err);
