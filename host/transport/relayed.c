#include "host/transport/relayed.h"

#include <assert.h>

#include "host/transport/shell_words.h"

void relayed_init(struct relayed_transport *relayed, unsigned bytes_per_second)
{
	relayed->transport.server_name = "relay";
	relayed->transport.bytes_per_second = relayed->line.bytes_per_second = bytes_per_second;
	relayed->line.board_name = relayed->transport.board_name;
	relayed->shell.line = &relayed->line;
}

void relayed_stop(struct relayed_transport *relayed)
{
	relay_link_close(pointer_take((void *)&relayed->relay));
}

bool relayed_run(struct transport *transport, const struct transport_call *call, struct buffer *output,
                 struct remote *ended, struct error *err)
{
	struct relayed_transport *relayed = (struct relayed_transport *)transport;
	if (!relayed->relay) {
		bool ok = typed_shell_run(&relayed->shell, call, output, &ended->status, err);
		buffer_printf(&ended->errors, "%s", buffer_text(output));
		return ok;
	}
	if (!relay_link_start(relayed->relay, call->command, ended, err))
		return false;
	AUTO_BUFFER struct buffer unsent = { 0 };
	buffer_bytes(&unsent, call->input, call->input_size);
	while (remote_exchange(ended, &unsent, output))
		transport_show_progress(call->activity, relay_link_input_sent(relayed->relay),
		                        call->input_size);
	return remote_finish(ended, err);
}

bool relayed_start_relay(struct transport *transport, const char *path, struct error *err)
{
	struct relayed_transport *relayed = (struct relayed_transport *)transport;
	AUTO_BUFFER struct buffer command = { 0 };
	AUTO_BUFFER struct buffer keys = { 0 };
	shell_quote(&command, path);
	buffer_printf(&command, " serve");
	return typed_shell_prepare_exec(&relayed->shell, buffer_text(&command), &keys, err) &&
	       relay_link_open(&relayed->line, buffer_text(&keys), &relayed->relay, err);
}

bool relayed_start(struct transport *transport, const char *shell_command, struct remote *remote,
                   struct error *err)
{
	struct relayed_transport *relayed = (struct relayed_transport *)transport;
	assert(relayed->relay);
	return relay_link_start(relayed->relay, shell_command, remote, err);
}
