/*
 * Go's signal handler preempts a goroutine, or makes it panic, by faking a call from the instruction that it
 * interrupted. The callee's CFI describes an ordinary call.
 */
#pragma once

#include "host/unwind/engine.h"

/* Sets the site's `is_go_preemption` and `has_unknown_caller`. */
void note_faked_go_call(const struct arch *arch, struct code_site *site);
