/*
 * Pieces of data that arrive once and in order, over packets that may be lost. Both ends are alike.
 *
 * A line keeps the order of its bytes. So a piece is lost if the other end has heard a later packet and lacks
 * it, and only that piece is sent again. That needs no clock, as long as one end reports now and then and the
 * other answers.
 */
#pragma once

#include "common/packet.h"

#define CHANNEL_WINDOW 32 /* The bits of a packet's `held`. */

struct channel_piece {
	uint8_t kind; /* 0 for an empty place. */
	bool is_due;
	uint16_t sending, size;
	uint8_t data[PACKET_MAX_DATA];
};

/* Starts zeroed. */
struct channel {
	struct channel_piece outgoing[CHANNEL_WINDOW], incoming[CHANNEL_WINDOW];
	uint8_t first_unconfirmed, next_number, first_untaken;
	uint16_t sendings, last_heard;
	bool owes_report; /* Set it to have a packet sent though there is no piece for it. */
};

bool channel_has_room(const struct channel *channel);
/* There must be room. `kind` is not 0, and `size` is at most PACKET_MAX_DATA. */
void channel_put(struct channel *channel, uint8_t kind, const void *data, size_t size);

/* The next piece from the other end, or NULL. It stays until channel_take, which lets more come. */
const struct channel_piece *channel_peek(const struct channel *channel);
void channel_take(struct channel *channel);

bool channel_has_packet(const struct channel *channel);
/* The packet to send now. Its data is valid until the next call for this channel. */
struct packet channel_next_packet(struct channel *channel);
/* Takes any packet. One that confirms what was never sent is ignored. */
void channel_hear(struct channel *channel, const struct packet *packet);
