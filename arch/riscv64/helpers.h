/*
 * Helper routines are called through t0, so that ra stays as it is. They work on their caller's frame:
 * with -msave-restore, __riscv_save_N builds it. clang's -Oz makes them of any repeated code.
 */
#pragma once

#include "arch/frame_rules.h"

extern const struct helper_rules helper_rules_riscv64;

/* Gives `out` the effects of the whole routine that `call` calls. False if they cannot be known. */
bool riscv_inline_helper(struct cursor call, struct instruction *out);
