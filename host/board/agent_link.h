/*
 * The link to a running agent, on a thread of its own. It sends the heartbeats and takes all that arrives,
 * however long the rest of the program is busy or blocked.
 */
#pragma once

#include "host/transport/remote.h"

struct agent_link;

/* Only the link may touch `agent` until it is closed. */
bool agent_link_open(struct remote *agent, struct agent_link **out, struct error *err);
void agent_link_close(struct agent_link *link); /* Accepts NULL. */

/* The agent has answered. Until then nothing is sent, and silence may be a prompt for a password. */
void agent_link_establish(struct agent_link *link);
/* Sends whole frames, and empties `frames`. */
void agent_link_send(struct agent_link *link, struct buffer *frames);
/* From now on the link itself sends FRAME_STOP after an interrupt, even one that has come already. */
void agent_link_stop_on_interrupt(struct agent_link *link);

enum link_state {
	LINK_IS_OPEN,
	LINK_HAS_ENDED,
	LINK_IS_SILENT,     /* For AGENT_SILENCE_LIMIT. */
	LINK_IS_UNREADABLE, /* What waited on the disk is lost; errno says why. */
};

/*
 * Waits for bytes, up to `timeout_ms` or a signal, and appends some to `in`. The link counts as open until
 * all that arrived has been taken.
 */
enum link_state agent_link_receive(struct agent_link *link, int timeout_ms, struct buffer *in);
/* Whether so much has arrived unread that it waits on the disk. */
bool agent_link_is_behind(struct agent_link *link);
