#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "common/buffer.h"
#include "common/channel.h"

static const enum packet_coding codings[] = { PACKETS_AS_TEXT, PACKETS_AS_BYTES };

static uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(*state >> 33);
}

/* Of `size` bytes that count up from 0. */
static size_t encode_example(enum packet_coding coding, size_t size, uint8_t *coded)
{
	uint8_t data[PACKET_MAX_DATA];
	for (size_t i = 0; i < size; i++)
		data[i] = (uint8_t)i;
	const struct packet packet = { 0xc0c1, 0x1113, 3, 0x80000001, 250, 7, data, size };
	return packet_encode(&packet, coding, coded);
}

/* Fails if any other packet comes out. */
static unsigned count_examples(struct packet_decoder *decoder, enum packet_coding coding,
                               const uint8_t *bytes, size_t size, size_t data_size)
{
	unsigned count = 0;
	for (size_t i = 0; i < size; i++) {
		struct packet packet;
		if (!packet_decode(decoder, coding, bytes[i], &packet))
			continue;
		count++;
		assert_true(packet.sending == 0xc0c1 && packet.last_heard == 0x1113 &&
		            packet.first_untaken == 3);
		assert_true(packet.held == 0x80000001 && packet.number == 250 && packet.kind == 7);
		assert_int_equal(packet.size, data_size);
		for (size_t j = 0; j < packet.size; j++)
			assert_int_equal(packet.data[j], (uint8_t)j);
	}
	return count;
}

static void test_every_size_passes_and_is_harmless(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(codings); i++) {
		struct packet_decoder decoder = { 0 };
		for (size_t size = 0; size <= PACKET_MAX_DATA; size++) {
			uint8_t coded[PACKET_MAX_CODED_SIZE + 1] = { 0 };
			size_t coded_size = encode_example(codings[i], size, coded);
			assert_int_equal(count_examples(&decoder, codings[i], coded, coded_size, size), 1);
			assert_true(!memchr(coded, 0x11, coded_size) && !memchr(coded, 0x13, coded_size));
			if (codings[i] != PACKETS_AS_TEXT)
				continue;
			assert_int_equal(coded[0], '#');
			assert_int_equal(strspn((char *)coded, "#,_0123456789abcdefghijklmnopqrstuvwxyz"
			                                       "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
			                 coded_size);
		}
	}
}

static void test_damage_to_any_byte_costs_only_that_packet(void **state)
{
	(void)state;
	const size_t data_size = 20;
	for (size_t i = 0; i < ARRAY_LEN(codings); i++) {
		uint8_t sound[PACKET_MAX_CODED_SIZE], damaged[PACKET_MAX_CODED_SIZE];
		size_t size = encode_example(codings[i], data_size, sound);
		struct packet_decoder decoder = { 0 };
		for (size_t place = 0; place < size; place++) {
			for (unsigned value = 0; value <= 256; value++) {
				bool is_dropped = value == 256;
				memcpy(damaged, sound, size);
				damaged[place] = (uint8_t)value;
				if (is_dropped)
					memcpy(damaged + place, sound + place + 1, size - place - 1);
				count_examples(&decoder, codings[i], damaged, size - is_dropped, data_size);
				assert_in_range(count_examples(&decoder, codings[i], sound, size, data_size),
				                1, 2);
			}
		}
	}
}

static void test_other_bytes_give_no_packet(void **state)
{
	(void)state;
	static uint8_t noise[200000];
	uint64_t random = 1;
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = i < 5000 ? 'A' : (uint8_t)next_random(&random);
	/* Too short for a header, though its CRC is right. */
	static const uint8_t empty[] = { 0xc0, 0, 0, 0, 0, 0xc0, '#', 'A', 'A', 'A', 'A', 'A', 'A', '#' };
	for (size_t i = 0; i < ARRAY_LEN(codings); i++) {
		struct packet_decoder decoder = { 0 };
		assert_int_equal(count_examples(&decoder, codings[i], noise, sizeof(noise), 0), 0);
		assert_int_equal(count_examples(&decoder, codings[i], empty, sizeof(empty), 0), 0);
		uint8_t echo[PACKET_MAX_CODED_SIZE];
		size_t size = encode_example(codings[!i], 9, echo);
		assert_int_equal(count_examples(&decoder, codings[i], echo, size, 9), 0);
	}
}

struct end {
	struct channel channel;
	uint32_t put_count, taken_count, pieces_sent, pieces_lost;
	struct buffer on_its_way;
	struct packet_decoder decoder;
};

static void send_one(struct end *end, uint32_t total, unsigned percent_lost, uint64_t *random)
{
	for (; end->put_count < total && channel_has_room(&end->channel); end->put_count++)
		channel_put(&end->channel, 1, &end->put_count, sizeof(end->put_count));
	if (!channel_has_packet(&end->channel))
		return;
	uint8_t coded[PACKET_MAX_CODED_SIZE];
	struct packet packet = channel_next_packet(&end->channel);
	bool is_lost = next_random(random) % 100 < percent_lost;
	end->pieces_sent += packet.kind != 0;
	end->pieces_lost += packet.kind && is_lost;
	if (!is_lost)
		buffer_bytes(&end->on_its_way, coded, packet_encode(&packet, PACKETS_AS_BYTES, coded));
}

static void receive_some(struct end *end, struct buffer *line, uint64_t *random)
{
	size_t size = next_random(random) % 60;
	size = MIN_OF(size, line->size);
	struct packet packet;
	for (size_t i = 0; i < size; i++)
		if (packet_decode(&end->decoder, PACKETS_AS_BYTES, line->data[i], &packet))
			channel_hear(&end->channel, &packet);
	buffer_consume(line, size);
	/* At times the reader stalls. */
	for (const struct channel_piece *piece;
	     next_random(random) % 4 && (piece = channel_peek(&end->channel)); end->taken_count++) {
		assert_int_equal(piece->size, sizeof(end->taken_count));
		assert_memory_equal(piece->data, &end->taken_count, piece->size);
		channel_take(&end->channel);
	}
}

static void test_pieces_arrive_in_order_and_only_lost_ones_are_sent_again(void **state)
{
	(void)state;
	/* The first makes every counter wrap. */
	static const struct {
		unsigned percent_lost;
		uint32_t total;
	} rows[] = { { 2, 70000 }, { 0, 1000 }, { 70, 1000 } };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		static struct end ends[2];
		memset(ends, 0, sizeof(ends));
		uint64_t random = i;
		uint32_t total = rows[i].total;
		for (unsigned step = 0; ends[0].taken_count < total || ends[1].taken_count < total; step++) {
			assert_true(step < 100 * total);
			for (int side = 0; side < 2; side++) {
				ends[side].channel.owes_report |= step % 8 == 0;
				send_one(&ends[side], total, rows[i].percent_lost, &random);
				receive_some(&ends[!side], &ends[side].on_its_way, &random);
			}
		}
		for (int side = 0; side < 2; side++) {
			assert_int_equal(ends[side].pieces_sent, total + ends[side].pieces_lost);
			buffer_free(&ends[side].on_its_way);
		}
	}
}

static void test_a_packet_that_makes_no_sense_changes_nothing(void **state)
{
	(void)state;
	static struct channel channel;
	channel_put(&channel, 1, "a", 1);
	channel_next_packet(&channel);
	const struct packet rows[] = {
		{ .first_untaken = 2, .kind = 1 },
		{ .first_untaken = 255, .kind = 1 },
		{ .number = CHANNEL_WINDOW, .kind = 1 },
		{ .number = 256 - CHANNEL_WINDOW, .kind = 1 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		channel_hear(&channel, &rows[i]);
		assert_null(channel_peek(&channel));
		assert_int_equal(channel.first_unconfirmed, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_size_passes_and_is_harmless),
		cmocka_unit_test(test_damage_to_any_byte_costs_only_that_packet),
		cmocka_unit_test(test_other_bytes_give_no_packet),
		cmocka_unit_test(test_pieces_arrive_in_order_and_only_lost_ones_are_sent_again),
		cmocka_unit_test(test_a_packet_that_makes_no_sense_changes_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
