/*
 * Packets between the host and the relay, on a terminal line that damages bytes and carries other text too.
 * Each has a CRC-32 and a mark at both ends, so damage costs one packet and never the next.
 */
#pragma once

#include "common/util.h"

#define PACKET_MAX_DATA 320
#define PACKET_HEADER_SIZE 11
#define PACKET_MAX_SIZE (PACKET_HEADER_SIZE + PACKET_MAX_DATA + 4)
#define PACKET_MAX_CODED_SIZE (2 * PACKET_MAX_SIZE + 2)

enum packet_coding {
	/*
	 * To the board. Should a shell read them, they are a comment that never ends: # and then letters,
	 * digits, _ and the comma.
	 */
	PACKETS_AS_TEXT,
	/* From the board. Any byte but XON and XOFF, which a terminal server may take for itself. */
	PACKETS_AS_BYTES,
};

struct packet {
	uint16_t sending;      /* Counts all that its sender has sent, repeats included. */
	uint16_t last_heard;   /* The newest `sending` that its sender has received. */
	uint8_t first_untaken; /* Its sender is done with the numbers before this one. */
	uint32_t held;         /* Bit N: its sender has number first_untaken + N. */
	uint8_t number;
	uint8_t kind; /* 0 if it only reports the above. It then has no number or data. */
	const uint8_t *data;
	size_t size;
};

/* Returns the size of what it wrote. */
size_t packet_encode(const struct packet *packet, enum packet_coding coding,
                     uint8_t out[PACKET_MAX_CODED_SIZE]);

/* Starts zeroed. */
struct packet_decoder {
	uint8_t bytes[PACKET_MAX_SIZE];
	size_t size;
	unsigned bits, bit_count;
	bool is_escaped, is_damaged;
};

/* Takes any byte. Returns whether it ends a sound packet, whose data is valid until the next call. */
bool packet_decode(struct packet_decoder *decoder, enum packet_coding coding, uint8_t byte,
                   struct packet *out);
