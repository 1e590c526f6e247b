/* Starting and ending the catching, and fetching what was caught. See common/assistant.h. */
#pragma once

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

bool start_catching(struct cursor *question, struct buffer *answer, struct error *err);
bool stop_catching(struct buffer *answer, struct error *err);
void serve_caught(struct cursor *question);
/* `xagent crashes`. `argv` starts after the verb. Returns the exit status. */
int crashes_verb(char **argv);
