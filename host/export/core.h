/* An ELF core file of one look, for gdb. Memory that was not kept is left out, and not zeroed. */
#pragma once

#include "host/history/looks.h"

/* The looks must have kept their words. */
bool export_core(struct buffer *out, const struct look *look, struct error *err);
