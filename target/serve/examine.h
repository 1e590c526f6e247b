/* Finds the facts that `doctor` reports. Nothing that it does outlasts the agent. */
#pragma once

#include "common/link.h"

/* Answers FRAME_EXAMINE. The agent may afterwards have mounts of its own, and so should not record. */
void examine(struct cursor *request, struct buffer *out);
