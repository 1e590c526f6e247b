/* Finds the tracepoints that a recording's events need. */
#pragma once

#include "common/error.h"
#include "target/base/event_state.h"

/*
 * Fills in the id of an event's tracepoint, if it has one, and the offsets of the fields that the agent
 * reads. An event that a recording can do without becomes absent, and is no failure. The caller frees the
 * format that an EVENT_TRACEPOINT gets.
 */
bool tracepoint_find(struct event_state *event, struct error *err);
