#include "common/packet.h"

#include <string.h>

#include "common/checksum.h"
#include "common/cursor.h"

#define CRC_SIZE 4

#define TEXT_MARK '#'
#define BITS_PER_DIGIT 6
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_,";

/* Neither is in any UTF-8 text. */
#define BYTES_MARK 0xc0
#define ESCAPE 0xc1
#define ESCAPED_BIT 0x20
#define XON 0x11
#define XOFF 0x13

static uint8_t *put_number(uint8_t *out, uint32_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		*out++ = (uint8_t)(value >> 8 * i);
	return out;
}

static uint8_t *put_as_text(uint8_t *out, const uint8_t *bytes, size_t size)
{
	unsigned bits = 0, bit_count = 0;
	for (size_t i = 0; i < size; i++) {
		bits |= (unsigned)bytes[i] << bit_count;
		for (bit_count += 8; bit_count >= BITS_PER_DIGIT; bit_count -= BITS_PER_DIGIT) {
			*out++ = (uint8_t)digits[bits % (1 << BITS_PER_DIGIT)];
			bits >>= BITS_PER_DIGIT;
		}
	}
	if (bit_count)
		*out++ = (uint8_t)digits[bits];
	return out;
}

static uint8_t *put_as_bytes(uint8_t *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = bytes[i];
		if (byte == BYTES_MARK || byte == ESCAPE || byte == XON || byte == XOFF) {
			*out++ = ESCAPE;
			byte ^= ESCAPED_BIT;
		}
		*out++ = byte;
	}
	return out;
}

static uint8_t mark_of(enum packet_coding coding)
{
	return coding == PACKETS_AS_TEXT ? TEXT_MARK : BYTES_MARK;
}

size_t packet_encode(const struct packet *packet, enum packet_coding coding,
                     uint8_t out[PACKET_MAX_CODED_SIZE])
{
	uint8_t plain[PACKET_MAX_SIZE];
	uint8_t *next = put_number(plain, packet->sending, 2);
	next = put_number(next, packet->last_heard, 2);
	*next++ = packet->first_untaken;
	next = put_number(next, packet->held, 4);
	*next++ = packet->number;
	*next++ = packet->kind;
	if (packet->size)
		memcpy(next, packet->data, packet->size);
	size_t size = PACKET_HEADER_SIZE + packet->size;
	put_number(plain + size, crc32_update(0, plain, size), CRC_SIZE);
	size += CRC_SIZE;

	out[0] = mark_of(coding);
	next = coding == PACKETS_AS_TEXT ? put_as_text(out + 1, plain, size)
	                                 : put_as_bytes(out + 1, plain, size);
	*next++ = mark_of(coding);
	return (size_t)(next - out);
}

static void keep_byte(struct packet_decoder *decoder, uint8_t byte)
{
	if (decoder->size == sizeof(decoder->bytes))
		decoder->is_damaged = true;
	else
		decoder->bytes[decoder->size++] = byte;
}

static void take_digit(struct packet_decoder *decoder, uint8_t byte)
{
	unsigned value = 0;
	while (digits[value] && digits[value] != (char)byte)
		value++;
	decoder->is_damaged |= !digits[value];
	decoder->bits |= value << decoder->bit_count;
	decoder->bit_count += BITS_PER_DIGIT;
	if (decoder->bit_count >= 8) {
		keep_byte(decoder, (uint8_t)decoder->bits);
		decoder->bits >>= 8;
		decoder->bit_count -= 8;
	}
}

static void take_byte(struct packet_decoder *decoder, uint8_t byte)
{
	if (byte == XON || byte == XOFF)
		return;
	if (byte != ESCAPE)
		keep_byte(decoder, decoder->is_escaped ? byte ^ ESCAPED_BIT : byte);
	decoder->is_escaped = byte == ESCAPE;
}

static bool read_packet(const uint8_t *bytes, size_t size, struct packet *out)
{
	if (size < PACKET_HEADER_SIZE + CRC_SIZE)
		return false;
	struct cursor cur = cursor_over(bytes, size);
	out->sending = (uint16_t)cursor_uint(&cur, 2);
	out->last_heard = (uint16_t)cursor_uint(&cur, 2);
	out->first_untaken = (uint8_t)cursor_uint(&cur, 1);
	out->held = (uint32_t)cursor_uint(&cur, 4);
	out->number = (uint8_t)cursor_uint(&cur, 1);
	out->kind = (uint8_t)cursor_uint(&cur, 1);
	out->size = size - PACKET_HEADER_SIZE - CRC_SIZE;
	out->data = cursor_bytes(&cur, out->size);
	return cursor_uint(&cur, CRC_SIZE) == crc32_update(0, bytes, size - CRC_SIZE);
}

bool packet_decode(struct packet_decoder *decoder, enum packet_coding coding, uint8_t byte,
                   struct packet *out)
{
	if (byte != mark_of(coding)) {
		if (coding == PACKETS_AS_TEXT)
			take_digit(decoder, byte);
		else
			take_byte(decoder, byte);
		return false;
	}
	bool is_sound = !decoder->is_damaged && read_packet(decoder->bytes, decoder->size, out);
	decoder->size = decoder->bits = decoder->bit_count = 0;
	decoder->is_escaped = decoder->is_damaged = false;
	return is_sound;
}
