/* This machine as the board: a command is a child of ours. */
#include "host/transport/transport.h"

static bool local_start(struct transport *transport, const char *shell_command, struct remote *remote,
                        struct error *err)
{
	(void)transport;
	const char *const argv[] = { "/bin/sh", "-c", shell_command, NULL };
	return remote_spawn((struct helper){ .argv = argv, .if_missing = "install a shell there" }, remote,
	                    err);
}

struct transport *local_transport_open(void)
{
	static const struct transport_type type = { .start = local_start };
	static struct transport local = { .type = &type, .board_name = "this machine", .is_local = true };
	return &local;
}
