#pragma once

#include "host/board/capture.h"

/* Reads a finished recording, and tells on stderr what it holds, what was lost and why stacks were cut. */
bool print_recording_summary(const char *verb, const char *path, struct store *store, struct error *err);
/* What the recording took of the board's CPU, and of the user's time for its files. */
void print_recording_cost(const struct capture_result *result, bool is_local);
