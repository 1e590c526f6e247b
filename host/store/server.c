#include "host/store/server.h"

#include <string.h>

#include "host/base/message.h"
#include "host/store/debuginfod.h"

const char *server_urls(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && urls[strspn(urls, " ")] ? urls : NULL;
}

bool server_fetch(struct server *server, const struct wanted_file *wanted, struct stored_file *out,
                  struct error *err)
{
	if (server->has_failed)
		return error_not_found(err, "it did not answer");
	bool has_file = client_fetch(&server->client, wanted, out, err);
	message_clear_progress();
	server->has_failed = !has_file && err->kind != ERROR_NOT_FOUND;
	return has_file;
}

void server_close(struct server *server)
{
	client_close(server->client);
}
