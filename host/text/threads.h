/* The threads of processes that were looked at, with their stacks. Whatever these append is harmless. */
#pragma once

#include "host/base/json.h"
#include "host/history/looks.h"

/* The view of `stacks`. */
void describe_looks(struct buffer *out, const struct looks *looks);
void describe_looks_json(struct buffer *out, const struct looks *looks);

/* The look's threads from the one at `first` on. Those that are alike come as one. */
void describe_threads(struct buffer *out, const struct look *look, size_t first);
/* A line for each frame, and one for a cut. A recursion is folded. */
void describe_frames(struct buffer *out, const struct seen_thread *thread);
/* What can be done about the stacks that are cut, if any are. */
void describe_cut_looks(struct buffer *out, const struct looks *looks);
/* As items of an array. */
void write_threads(struct json *json, const struct look *look);
