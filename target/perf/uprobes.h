/* This agent's probes in tracefs. They are in a group of their own, named after the process that made them.
 */
#pragma once

#include "common/error.h"
#include "target/base/event_state.h"

/* Checks that there can be probes, and removes what dead agents left. */
bool uprobes_prepare(struct error *err);
/* Whether one event can have several places. */
bool uprobes_can_join(void);
/* Makes one event of these places in the open file, and fills in its id and its format, which the caller
 * frees. Its index must be unique. */
bool uprobes_define(struct event_info *event, int file, const struct plan *plan,
                    const struct probe_request *probes, size_t count, struct error *err);
/*
 * Makes the one return probe that we may have in the kernel's own code, at the first of these places that the
 * kernel takes. Call it before any other probe is defined. Returns its "group:name", or NULL.
 */
const char *uprobes_define_in_kernel(struct cursor places, struct error *err);
/* False while some process has the event open, so that the kernel keeps it. */
bool uprobes_delete(const struct event_info *event);
/* Deletes them all. Their events must be closed first. */
void uprobes_remove(void);
