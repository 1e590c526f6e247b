/*
 * What the host and the relay say over a channel. The relay runs one shell command at a time, and carries its
 * three streams. The host runs only a relay whose checksum it knows, so this is private to one build.
 */
#pragma once

#include <lz4.h>

#include "common/util.h"

/* The relay reports when it has been idle for a tick, and the host answers. */
#define RELAY_TICK_MS 200
/* It gives the terminal back after so many ticks with no answer. */
#define RELAY_SILENT_TICKS 75
/* Or after so many Ctrl-U or Ctrl-C in a row. No packet has either. */
#define RELAY_LEAVE_KEYS 3
/* The host types nothing this long after the relay's last packet: something else may have the terminal. */
#define RELAY_TRUST_MS 1000

#define CTRL_C 0x03
#define CTRL_U 0x15

#define RELAY_MAX_MESSAGE (64 * KIB)
#define RELAY_MAX_PACKED LZ4_COMPRESSBOUND(RELAY_MAX_MESSAGE)

enum relay_kind {
	/* From the host. A message is one LZ4 block, and its last piece gives its kind. */
	RELAY_PART = 1,
	RELAY_RUN, /* A command. The one before must have had its RELAY_EXIT. */
	RELAY_STDIN,
	RELAY_CLOSE_STDIN,
	RELAY_ABANDON, /* Closes the command's streams, and sends it SIGTERM. */

	/* From the relay. Each is one plain piece. */
	RELAY_STDOUT,
	RELAY_STDERR,
	RELAY_EXIT, /* One byte: the status, as a shell gives it. */
};
