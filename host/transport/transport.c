#include "host/transport/transport.h"

#include "host/base/interrupt.h"
#include "host/base/message.h"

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

bool transport_run(struct transport *transport, const struct transport_call *call, struct buffer *output,
                   struct remote *ended, struct error *err)
{
	if (transport->type->run)
		return transport->type->run(transport, call, output, ended, err);
	return transport_start(transport, call->command, ended, err) &&
	       remote_run_to_end(ended, call->input, call->input_size, output, err);
}

bool transport_needs_relay(const struct transport *transport)
{
	return transport->type->start_relay;
}

bool transport_start_relay(struct transport *transport, const char *path, struct error *err)
{
	return transport->type->start_relay(transport, path, err);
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

void transport_show_connecting(const struct transport *transport)
{
	if (!transport->is_local)
		message_progress("Connecting to %s", transport->board_name);
}

void transport_show_progress(const char *activity, size_t done, size_t total)
{
	if (activity && total)
		message_progress("%s, %zu%%", activity, 100 * MIN_OF(done, total) / total);
}
