/* A frame's rule from the code that lies ahead, by following it to the function's returns. */
#pragma once

#include "host/unwind/frame_query.h"

/* What the paths from a place meet first. */
struct code_ahead {
	bool has_call;
	bool has_prologue; /* Before any call, so the frame is not built yet. */
};

/* Each is NULL where the code leaves any doubt. Otherwise the caller frees it. */

/* From one path that assumes nothing about any call. `budget` is in instructions. */
struct rule *prove_from_returns(const struct frame_query *query, unsigned budget);
/* From every path. They must all agree. */
struct rule *guess_from_returns(const struct frame_query *query, struct code_ahead *ahead);
