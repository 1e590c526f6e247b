/* The frames of Go code, and what its runtime does to them. docs/go.md describes each case. */
#pragma once

#include "host/unwind/engine.h"

/*
 * If the site is in Go code, sets its `go_role` and rule, and corrects what the general checks have found.
 * The signal trampoline is left to those.
 */
void examine_go_site(struct sites *sites, const struct arch *arch, struct code_site *site);
