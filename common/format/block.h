/* The checksummed, compressed unit of which a recording is made. */
#pragma once

#include "common/buffer.h"

#define BLOCK_SYNC "\x89XRC"
#define BLOCK_SYNC_SIZE 4
#define BLOCK_HEADER_SIZE 30
#define BLOCK_MAX_SIZE (1 * MIB) /* Of its contents, stored or unpacked. */

enum block_kind {
	BLOCK_PREAMBLE,
	BLOCK_STARTS_SEGMENT,
	BLOCK_CONTINUES_SEGMENT
};

struct block_header {
	uint8_t version, kind;
	uint64_t recording_id;
	uint32_t sequence;
	uint32_t size, stored_size; /* Equal when the contents are not compressed. */
};

/* Appends a block that holds `header.size` bytes of `contents`. */
void block_write(struct buffer *out, struct block_header header, const uint8_t *contents);

enum block_check {
	BLOCK_WHOLE,
	BLOCK_NEEDS_MORE,
	BLOCK_BAD_HEADER,
	BLOCK_BAD_CHECKSUM
};

/* Looks for a block at the start of `data`. A whole one takes BLOCK_HEADER_SIZE + stored_size bytes. */
enum block_check block_check(const uint8_t *data, size_t size, struct block_header *header);
/* The contents of a whole block, in place or in `storage`, which holds BLOCK_MAX_SIZE; NULL if they are bad.
 */
const uint8_t *block_unpack(const uint8_t *block, const struct block_header *header, uint8_t *storage);
