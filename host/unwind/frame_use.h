/* How a function in a file uses the frame pointer, read from its code. */
#pragma once

#include "host/unwind/rule.h"
#include "host/unwind/walk.h"

enum frame_progress {
	FRAME_IN_DOUBT,
	FRAME_BUILT,     /* The frame pointer is the function's own. */
	FRAME_NOT_BUILT, /* It is still, or again, the caller's. */
	FRAME_NEVER_SEEN /* Every path leaves by a jump through a register, and none touches it. */
};

struct frame_use {
	/* At an instruction that was interrupted. */
	enum frame_progress progress;
	struct recipe return_address; /* With FRAME_NOT_BUILT. */

	/* At a return address. */
	bool keeps_frame_pointer;
	int32_t sp_from_fp;
};

/* Worked out once for each site, and valid as long as the engine. */
const struct frame_use *frame_use_at(struct walk *walk, const struct code_site *site);
