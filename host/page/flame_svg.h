/* A flame graph as a picture, for a document or a bug report. It has no script. */
#pragma once

#include "host/profile/comparison.h"

/* Whether the name ends in ".svg", in any case. */
bool names_an_svg(const char *path);
/* `title` is raw bytes. With a comparison, the selection is its AFTER, and colours are its verdicts. */
void flame_svg(struct buffer *out, const struct selection *selection, const char *title,
               const struct comparison *comparison);
