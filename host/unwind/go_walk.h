/* The walk's steps through Go code, and its end where a goroutine's callers are on another stack. */
#pragma once

#include "host/unwind/walk.h"

/* From a site that has a `go_role`. The result is unchecked, as an engine's is. */
struct step go_step(struct walk *walk);
/* For a frame that a signal interrupted. Go's handler rewrites the saved registers to fake a call. */
static inline bool go_may_have_edited(const struct walk *walk)
{
	return walk->left_go_stack || (walk->site && walk->site->go_role);
}

/* For a walk that has `left_go_stack`, once it has ended: corrects its end, and may add frames. */
void go_end_walk(struct walk *walk, struct user_stack *out);
