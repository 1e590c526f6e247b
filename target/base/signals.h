/* Signals, as requests that the main loop answers in its own time. Each also ends a poll. */
#pragma once

#include "common/util.h"

void signals_catch(void);
/* SIGTERM or the like, once one has come; else 0. */
int signals_stop_request(void);
/* Whether SIGUSR2 has come since the last call. */
bool signals_take_snapshot_request(void);
