/*
 * A Go function's arguments at its entry, and its results at its returns. They are placed by Go's own calling
 * convention, from "Go internal ABI specification".
 */
#pragma once

#include "host/variable/frame.h"

/* Go's DWARF lists the results among the parameters. */
bool go_is_result(Dwarf_Die *parameter);
/* The caller frees the list. */
die_list go_results(const struct site_frame *frame);

/* Of any variable of a function that Go compiled, at any site. */
struct object go_locate(const struct site_frame *frame, Dwarf_Die *variable);

/* These need no DWARF. They return false for code that is not Go's. */

/* As call_word. */
bool go_argument_word(const struct site_frame *frame, size_t index, struct object *out);
bool go_result_word(const struct site_frame *frame, struct object *out);
