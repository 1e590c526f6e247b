/* Keeps what we and our children print off the screen, and remembers the end of it. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct top_log;

/* Leads stderr into the log. */
bool top_log_open(struct top_log **out, struct error *err);
/* Also leads into the log, and is always being read. */
int top_log_fd(const struct top_log *log);
/* Appends the last line that is neither empty nor the rest of a folded one, made harmless. */
void top_log_last_line(struct top_log *log, struct buffer *out);
/* Gives stderr back, and prints there what the log has kept since the last call, made harmless. */
void top_log_release(struct top_log *log);
void top_log_close(struct top_log *log); /* Releases it first. Accepts NULL. */
