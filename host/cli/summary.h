#pragma once

#include "host/board/capture.h"
#include "host/profile/overview.h"

/* Reads a finished recording, and tells on stderr what it holds, what was lost and why stacks were cut. */
bool print_recording_summary(const char *verb, const char *path, const struct plan *plan,
                             const struct capture_result *result, struct store *store, struct error *err);
/* Says that a signal killed the command, unless the overview, which may be NULL, tells of that. */
void print_command_death(const struct plan *plan, const struct capture_result *result,
                         const struct overview *overview);
/* What the recording took of the board's CPU, and of the user's time for its files. */
void print_recording_cost(const struct capture_result *result, bool is_local);
