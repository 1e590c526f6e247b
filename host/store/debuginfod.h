/*
 * One request to the servers of $DEBUGINFOD_URLS. A program links one of two clients: libdebuginfod, or,
 * where it must be static, the workstation's debuginfod-find.
 */
#pragma once

#include "host/store/store.h"

struct debuginfod_client;

/*
 * Gives a file in the client's own cache. The error is ERROR_NOT_FOUND if the servers answered that they lack
 * it. `*client` starts as NULL, and lasts between requests. Ctrl-C ends the request.
 */
bool client_fetch(struct debuginfod_client **client, const struct wanted_file *wanted,
                  struct stored_file *out, struct error *err);
void client_close(struct debuginfod_client *client); /* Accepts NULL. */
