#include "host/cli/tests/fuzzing_blocks.h"

#include <string.h>
#include <zstd.h>

#include "common/checksum.h"
#include "common/cursor.h"
#include "host/recording/pack_file.h"

/* These are kept between calls, because ASan is slow to allocate what is large. */
static uint8_t unpacked[BLOCK_MAX_SIZE], packed[ZSTD_COMPRESSBOUND(BLOCK_MAX_SIZE)];
static ZSTD_CCtx *compressor;
static ZSTD_DCtx *decompressor;

static bool unseal_block(struct cursor *in, struct open_block *out)
{
	const uint8_t *block = in->data + in->pos;
	if (block_check(block, cursor_left(in), &out->header) != BLOCK_WHOLE)
		return false;
	cursor_bytes(in, BLOCK_HEADER_SIZE + out->header.stored_size);
	const uint8_t *contents = block_unpack(block, &out->header, unpacked);
	if (contents)
		buffer_bytes(&out->contents, contents, out->header.size);
	return contents;
}

static bool unseal_chunk(struct cursor *in, struct open_block *out)
{
	out->header.kind = (uint8_t)cursor_varint(in);
	cursor_varint(in);
	struct cursor stored = cursor_blob(in);
	if (!cursor_bytes(in, 4))
		return false;
	if (!decompressor)
		decompressor = ZSTD_createDCtx();
	size_t size = ZSTD_decompressDCtx(decompressor, unpacked, sizeof(unpacked), stored.data, stored.size);
	if (ZSTD_isError(size))
		return false;
	buffer_bytes(&out->contents, unpacked, size);
	return true;
}

struct open_recording recording_unseal(const uint8_t *data, size_t size)
{
	struct open_recording recording = { 0 };
	struct cursor in = cursor_over(data, size);
	recording.is_pack = size >= PACK_MAGIC_SIZE && !memcmp(data, PACK_MAGIC, PACK_MAGIC_SIZE);
	if (recording.is_pack)
		cursor_bytes(&in, PACK_MAGIC_SIZE + 4);
	for (;;) {
		struct open_block block = { 0 };
		bool is_whole = recording.is_pack ? unseal_chunk(&in, &block) : unseal_block(&in, &block);
		if (!is_whole)
			return recording;
		vec_push(&recording.blocks, block);
	}
}

static void seal_block(struct buffer *out, const struct open_block *block)
{
	struct block_header header = block->header;
	header.size = (uint32_t)MIN_OF(block->contents.size, BLOCK_MAX_SIZE);
	block_write(out, header, header.size ? block->contents.data : unpacked);
}

static void seal_chunk(struct buffer *out, const struct open_block *block)
{
	size_t start = out->size, size = MIN_OF(block->contents.size, BLOCK_MAX_SIZE);
	if (!compressor)
		compressor = ZSTD_createCCtx();
	buffer_varint(out, block->header.kind);
	buffer_varint(out, size);
	buffer_blob(out, packed,
	            ZSTD_compressCCtx(compressor, packed, sizeof(packed), block->contents.data, size, 1));
	buffer_uint(out, crc32_update(0, out->data + start, out->size - start), 4);
}

struct buffer recording_seal(const struct open_recording *recording)
{
	struct buffer out = { 0 };
	if (recording->is_pack) {
		buffer_bytes(&out, PACK_MAGIC, PACK_MAGIC_SIZE);
		buffer_uint(&out, PACK_VERSION, 4);
	}
	vec_for_each(block, &recording->blocks) {
		if (recording->is_pack)
			seal_chunk(&out, block);
		else
			seal_block(&out, block);
	}
	return out;
}

void open_recording_free(struct open_recording *recording)
{
	vec_for_each(block, &recording->blocks)
		buffer_free(&block->contents);
	vec_free(&recording->blocks);
}
