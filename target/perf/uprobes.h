/* This agent's probes in tracefs. They are in a group of their own, named after the process that made them.
 */
#pragma once

#include "common/error.h"
#include "target/base/event_state.h"

/*
 * First removes what dead agents left. Gives each probe's event its id and format. After a failure, some may
 * be installed.
 */
bool uprobes_install(const struct plan *plan, struct event_state *events, struct error *err);
/* Their events must be closed first. */
void uprobes_remove(void);
