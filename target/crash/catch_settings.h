/* What the catcher keeps in its folder beside the crashes: how to catch, and what to put back. */
#pragma once

#include "common/sample.h"

/* Any text with a plain one is checked as a format. */
#define PERCENT "\045"
#define CATCHER_NAME "xcatch"
#define CORE_PATTERN_SIZE 128
/* The catcher's arguments, as core(5) spells them. */
#define CATCHER_SPECIFIERS "PpIiugdsc"

struct catch_settings {
	uint64_t stack_mode, stack_size, room;
	uint64_t has_stopped;
	uint64_t earlier_pipe_limit;
	char earlier_pattern[2 * CORE_PATTERN_SIZE];
};

bool catch_settings_read(int folder, struct catch_settings *out);
bool catch_settings_write(int folder, const struct catch_settings *settings);
