/* The debuginfod servers that $DEBUGINFOD_URLS names. A zeroed one is ready. */
#pragma once

#include "host/store/store.h"

struct server {
	struct debuginfod_client *client;
	bool has_failed;
};

/* NULL if there are none. */
const char *server_urls(void);
/*
 * Gives a file in the client's own cache, which has yet to be checked. After any error but
 * ERROR_NOT_FOUND it asks no more, so that a dead server delays a command only once.
 */
bool server_fetch(struct server *server, const struct wanted_file *wanted, struct stored_file *out,
                  struct error *err);
void server_close(struct server *server);
