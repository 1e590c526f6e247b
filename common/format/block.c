#include "common/format/block.h"

#include <lz4.h>
#include <string.h>

#include "common/checksum.h"
#include "common/cursor.h"

#define CHECKSUM_OFFSET (BLOCK_HEADER_SIZE - 4)

static uint32_t checksum_of(const uint8_t *block, size_t stored_size)
{
	return crc32_update(crc32_update(0, block, CHECKSUM_OFFSET), block + BLOCK_HEADER_SIZE, stored_size);
}

void block_write(struct buffer *out, struct block_header header, const uint8_t *contents)
{
	uint8_t *block = buffer_reserve(out, BLOCK_HEADER_SIZE + header.size);
	if (!block)
		return;
	uint8_t *stored = block + BLOCK_HEADER_SIZE;
	int packed = LZ4_compress_default((const char *)contents, (char *)stored, (int)header.size,
	                                  (int)header.size - 1);
	header.stored_size = packed > 0 ? (uint32_t)packed : header.size;
	if (packed <= 0)
		memcpy(stored, contents, header.size);

	buffer_bytes(out, BLOCK_SYNC, BLOCK_SYNC_SIZE);
	buffer_uint(out, header.version, 1);
	buffer_uint(out, header.kind, 1);
	buffer_uint(out, header.recording_id, 8);
	buffer_uint(out, header.sequence, 4);
	buffer_uint(out, header.size, 4);
	buffer_uint(out, header.stored_size, 4);
	buffer_uint(out, checksum_of(block, header.stored_size), 4);
	out->size += header.stored_size;
}

enum block_check block_check(const uint8_t *data, size_t size, struct block_header *header)
{
	if (memcmp(data, BLOCK_SYNC, MIN_OF(size, (size_t)BLOCK_SYNC_SIZE)) != 0)
		return BLOCK_BAD_HEADER;
	struct cursor cur = cursor_over(data, size);
	cursor_bytes(&cur, BLOCK_SYNC_SIZE);
	header->version = (uint8_t)cursor_uint(&cur, 1);
	header->kind = (uint8_t)cursor_uint(&cur, 1);
	header->recording_id = cursor_uint(&cur, 8);
	header->sequence = (uint32_t)cursor_uint(&cur, 4);
	header->size = (uint32_t)cursor_uint(&cur, 4);
	header->stored_size = (uint32_t)cursor_uint(&cur, 4);
	uint64_t checksum = cursor_uint(&cur, 4);
	if (cur.failed)
		return BLOCK_NEEDS_MORE;
	if (header->size > BLOCK_MAX_SIZE || header->stored_size > header->size)
		return BLOCK_BAD_HEADER;
	if (header->stored_size > cursor_left(&cur))
		return BLOCK_NEEDS_MORE;
	return checksum == checksum_of(data, header->stored_size) ? BLOCK_WHOLE : BLOCK_BAD_CHECKSUM;
}

const uint8_t *block_unpack(const uint8_t *block, const struct block_header *header, uint8_t *storage)
{
	const uint8_t *stored = block + BLOCK_HEADER_SIZE;
	if (header->stored_size == header->size)
		return stored;
	int size = LZ4_decompress_safe((const char *)stored, (char *)storage, (int)header->stored_size,
	                               (int)header->size);
	return size == (int)header->size ? storage : NULL;
}
