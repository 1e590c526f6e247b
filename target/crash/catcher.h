/* What the kernel runs at each crash, with the core on stdin. It reads only the core's notes. */
#pragma once

#include "common/buffer.h"

/* `argv[0]` is in its folder, and the rest are CATCHER_SPECIFIERS. */
int catch_crash(char **argv);
/* Appends the record of a crash that is only counted. */
void write_bare_crash(struct buffer *out, const char *name, uint64_t signal);
