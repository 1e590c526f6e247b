#include "host/transport/transport.h"

#include "host/base/interrupt.h"

void transport_close(struct transport *transport)
{
	if (transport && transport->type->close)
		transport->type->close(transport);
}

bool transport_start(struct transport *transport, const char *shell_command, struct remote *remote,
                     struct error *err)
{
	return transport->type->start(transport, shell_command, remote, err);
}

void transport_expect_no_more(struct transport *transport)
{
	if (transport->type->expect_no_more)
		transport->type->expect_no_more(transport);
}

bool transport_explain_failure(const struct transport *transport, struct remote *remote, struct error *err)
{
	const char *line = remote_last_error(remote);
	if (interrupt_count())
		return error_set(err, "interrupted");
	if (transport->type->find_cause && transport->type->find_cause(transport, remote, err))
		return false;
	return error_set(err, "cannot run a shell command on %s (status %d)%s%s", transport->board_name,
	                 remote->status, *line ? ": " : "", line);
}
