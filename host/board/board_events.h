/* Asks a board which events it has. Its agent must be running. */
#pragma once

#include "host/board/board.h"
#include "host/event/pmus.h"

bool board_read_pmus(struct board *board, struct pmus *pmus, struct error *err);
/* Appends, in order and as strings, the "group:name" of each that the glob matches in any letter case. */
bool board_list_tracepoints(struct board *board, const char *glob, struct buffer *names, struct error *err);
/*
 * Replaces each glob with the tracepoints that it matches, and works out each PMU's terms. It reads the PMUs
 * if it needs them, and they are empty. With neither of those, it asks nothing.
 */
bool board_resolve_events(struct board *board, event_spec_list *specs, struct pmus *pmus, struct error *err);
