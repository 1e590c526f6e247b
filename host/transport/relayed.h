/* What the transports over a terminal share: commands are typed at first, and go through the relay after. */
#pragma once

#include "host/transport/relay_link.h"
#include "host/transport/typed_shell.h"

/* Each such transport puts this first in its own state. */
struct relayed_transport {
	struct transport transport;
	struct terminal_line line;
	struct typed_shell shell;
	struct relay_link *relay; /* NULL until it has started. */
};

/* Its type and name, and the line's descriptors, are the caller's to set. */
void relayed_init(struct relayed_transport *relayed, unsigned bytes_per_second);
/* Hands the line back to the caller, who frees what it has heard. */
void relayed_stop(struct relayed_transport *relayed);

/* For its transport_type. */
bool relayed_run(struct transport *transport, const struct transport_call *call, struct buffer *output,
                 struct remote *ended, struct error *err);
bool relayed_start_relay(struct transport *transport, const char *path, struct error *err);
bool relayed_start(struct transport *transport, const char *shell_command, struct remote *remote,
                   struct error *err);
