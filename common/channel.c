#include "common/channel.h"

#include <string.h>

static uint8_t distance(uint8_t from, uint8_t to)
{
	return (uint8_t)(to - from);
}

static void fill_piece(struct channel_piece *piece, uint8_t kind, const void *data, size_t size)
{
	piece->kind = kind;
	piece->is_due = true;
	piece->size = (uint16_t)size;
	if (size)
		memcpy(piece->data, data, size);
}

bool channel_has_room(const struct channel *channel)
{
	return distance(channel->first_unconfirmed, channel->next_number) < CHANNEL_WINDOW;
}

void channel_put(struct channel *channel, uint8_t kind, const void *data, size_t size)
{
	fill_piece(&channel->outgoing[channel->next_number++ % CHANNEL_WINDOW], kind, data, size);
}

const struct channel_piece *channel_peek(const struct channel *channel)
{
	const struct channel_piece *piece = &channel->incoming[channel->first_untaken % CHANNEL_WINDOW];
	return piece->kind ? piece : NULL;
}

void channel_take(struct channel *channel)
{
	channel->incoming[channel->first_untaken++ % CHANNEL_WINDOW].kind = 0;
	channel->owes_report = true;
}

/* `next_number` if none is due. */
static uint8_t first_due(const struct channel *channel)
{
	uint8_t number = channel->first_unconfirmed;
	while (number != channel->next_number && !channel->outgoing[number % CHANNEL_WINDOW].is_due)
		number++;
	return number;
}

bool channel_has_packet(const struct channel *channel)
{
	return channel->owes_report || first_due(channel) != channel->next_number;
}

struct packet channel_next_packet(struct channel *channel)
{
	struct packet packet = { .sending = ++channel->sendings,
		                 .last_heard = channel->last_heard,
		                 .first_untaken = channel->first_untaken,
		                 .number = first_due(channel) };
	for (unsigned i = 0; i < CHANNEL_WINDOW; i++)
		if (channel->incoming[(channel->first_untaken + i) % CHANNEL_WINDOW].kind)
			packet.held |= UINT32_C(1) << i;
	channel->owes_report = false;
	if (packet.number != channel->next_number) {
		struct channel_piece *piece = &channel->outgoing[packet.number % CHANNEL_WINDOW];
		piece->is_due = false;
		piece->sending = packet.sending;
		packet.kind = piece->kind;
		packet.data = piece->data;
		packet.size = piece->size;
	}
	return packet;
}

static void find_lost_pieces(struct channel *channel, const struct packet *report)
{
	uint32_t held = report->held;
	for (uint8_t number = report->first_untaken; number != channel->next_number; number++, held >>= 1) {
		struct channel_piece *piece = &channel->outgoing[number % CHANNEL_WINDOW];
		if (!(held & 1) && (int16_t)(report->last_heard - piece->sending) >= 0)
			piece->is_due = true;
	}
}

void channel_hear(struct channel *channel, const struct packet *packet)
{
	if (distance(channel->first_unconfirmed, packet->first_untaken) >
	    distance(channel->first_unconfirmed, channel->next_number))
		return;
	channel->last_heard = packet->sending;
	channel->first_unconfirmed = packet->first_untaken;
	find_lost_pieces(channel, packet);
	if (!packet->kind)
		return;
	channel->owes_report = true;
	struct channel_piece *piece = &channel->incoming[packet->number % CHANNEL_WINDOW];
	if (distance(channel->first_untaken, packet->number) < CHANNEL_WINDOW && !piece->kind)
		fill_piece(piece, packet->kind, packet->data, packet->size);
}
