/* Tells from a shell's status and words why a program of ours did not run on a board. */
#pragma once

#include "arch/arch.h"
#include "common/error.h"

/* Returns whether it knows the cause, which is then in `err`. `words` is the last line of stderr. */
bool explain_failed_start(const char *board_name, const struct arch *arch, int status, const char *words,
                          struct error *err);
