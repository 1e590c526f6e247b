/* Turns Ctrl-C and SIGTERM into requests that a command answers in its own time. */
#pragma once

#include "common/util.h"

/* Also makes a closed pipe an error from write, not a signal. */
void interrupt_catch(void);
/* Lets those signals end the program again. */
void interrupt_release(void);
unsigned interrupt_count(void);
bool interrupt_was_ctrl_c(void);
/* The whole foreground process group has then had it. */
bool interrupt_came_from_terminal(void);
