/* The frames that stand for no code. */
#pragma once

#include "host/profile/consumer.h"

/*
 * The frame above a stack's outermost: "[cut: REASON]", or "[no stack]" if there would be no frame at all,
 * since viewers drop such samples. NULL if none is needed. It lasts as long as the program.
 */
const struct location *stand_in_root(enum stack_end end, bool has_frames);

static inline bool is_stand_in(const struct function *function)
{
	return !*function->file;
}
