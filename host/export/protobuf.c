#include "host/export/protobuf.h"

#include <zlib.h>

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_varint(out, field << 3 | WIRE_VARINT);
	buffer_varint(out, value);
}

void protobuf_take(struct buffer *out, unsigned field, struct buffer *contents)
{
	buffer_varint(out, field << 3 | WIRE_BYTES);
	buffer_blob(out, contents->data, contents->size);
	out->failed |= contents->failed;
	buffer_clear(contents);
}

bool protobuf_write_gzipped(FILE *out, const struct buffer *message, struct error *err)
{
	const int gzip_window_bits = MAX_WBITS + 16, level = 3, memory_level = 8;
	if (message->size > INT32_MAX)
		return error_set(err, "the profile is over the 2 GiB limit of a protocol buffer. Filter it");
	z_stream stream = { .next_in = message->data, .avail_in = (uInt)message->size };
	if (message->failed || deflateInit2(&stream, level, Z_DEFLATED, gzip_window_bits, memory_level,
	                                    Z_DEFAULT_STRATEGY) != Z_OK)
		return error_set(err, "out of memory");
	int status = Z_OK;
	while (status == Z_OK) {
		uint8_t piece[16 * KIB];
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		status = deflate(&stream, Z_FINISH);
		fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END || error_set(err, "cannot compress the profile: %s", zError(status));
}
