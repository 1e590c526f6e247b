/*
 * A tracepoint's "print fmt" is a small program, which libtraceevent runs unchecked: it divides by zero, and
 * indexes past a record. These refuse the forms whose harm depends on a sample, which no trial would show.
 */
#pragma once

#include <event-parse.h>

#include "common/util.h"

/* Before it is parsed, since the parser folds constants. */
bool print_format_is_safe(const char *text);
/* After it is parsed. */
bool print_format_fits_fields(struct tep_event *event);
