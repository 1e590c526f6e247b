/* The walk's steps through Go code, and its end where a goroutine's callers are on another stack. */
#pragma once

#include "host/unwind/walk.h"

/* From a site that has a `go_role`. The result is unchecked, as an engine's is. */
struct step go_step(struct walk *walk);
/* For a walk that has `left_go_stack`, once it has ended: corrects its end, and may add frames. */
void go_end_walk(struct walk *walk, struct user_stack *out);
