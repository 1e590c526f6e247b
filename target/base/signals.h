/* Signals, as requests that the main loop answers in its own time. */
#pragma once

#include <poll.h>

#include "common/util.h"

#define MAX_AWAITED_FDS 260

/* From then on, SIGIO comes only within signals_poll. */
void signals_catch(void);
/* For a child that will exec. */
void signals_unblock(void);
/* As poll, but it also returns at once for a signal that has come since it last returned. The timeout is not
 * negative. */
void signals_poll(struct pollfd *fds, size_t count, int timeout_ms);
/* SIGTERM or the like, once one has come; else 0. */
int signals_stop_request(void);
/* Whether SIGUSR2 has come since the last call. */
bool signals_take_snapshot_request(void);
