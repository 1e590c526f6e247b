/* The host's end of the channel to a relay (common/relay.h), on a thread of its own. */
#pragma once

#include "host/transport/line.h"
#include "host/transport/remote.h"

struct relay_link;

/* Types `start_keys` until the relay shows itself. Then only the link may touch the line, until it is closed.
 */
bool relay_link_open(struct terminal_line *line, const char *start_keys, struct relay_link **out,
                     struct error *err);
/* This leaves the relay running. Accepts NULL. */
void relay_link_close(struct relay_link *link);

/* The remote before must have ended. If the link fails, the remote ends and its last error says why. */
bool relay_link_start(struct relay_link *link, const char *shell_command, struct remote *remote,
                      struct error *err);
/* About how much of the newest remote's input has been sent. */
size_t relay_link_input_sent(const struct relay_link *link);
