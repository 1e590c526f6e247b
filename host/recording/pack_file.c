#include "host/recording/pack_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <zstd.h>

#include "common/checksum.h"
#include "host/base/alloc.h"
#include "host/recording/pack_records.h"

#define CHUNK_TARGET_SIZE MIB
#define MAX_CHUNK_SIZE (16 * MIB)
#define COMPRESSION_LEVEL 6

enum chunk_kind {
	CHUNK_RECORDS,
	CHUNK_TRAILER, /* What was wrong with the packed recordings, or "". */
};

struct pack_writer {
	struct recording_file *out;
	struct pack_coder *coder;
	struct buffer contents;
	uint64_t size;
	bool failed;
	struct error failure;
};

static void put(struct pack_writer *writer, const struct buffer *bytes)
{
	if (writer->failed)
		return;
	writer->size += bytes->size;
	if (bytes->failed)
		writer->failed = !error_set(&writer->failure, "out of memory");
	else
		writer->failed =
			!recording_file_write(writer->out, bytes->data, bytes->size, &writer->failure);
}

struct pack_writer *pack_writer_new(struct recording_file *out)
{
	struct pack_writer *writer = must_calloc(1, sizeof(*writer));
	*writer = (struct pack_writer){ .out = out, .coder = pack_coder_new() };
	AUTO_BUFFER struct buffer header = { 0 };
	buffer_bytes(&header, PACK_MAGIC, PACK_MAGIC_SIZE);
	buffer_uint(&header, PACK_VERSION, 4);
	put(writer, &header);
	return writer;
}

static void write_chunk(struct pack_writer *writer, enum chunk_kind kind)
{
	struct buffer *contents = &writer->contents;
	size_t room = ZSTD_compressBound(contents->size);
	AUTO_FREE void *compressed = must_calloc(1, room);
	size_t size = ZSTD_compress(compressed, room, contents->data, contents->size, COMPRESSION_LEVEL);
	AUTO_BUFFER struct buffer chunk = { .failed = contents->failed || ZSTD_isError(size) };
	buffer_varint(&chunk, kind);
	buffer_varint(&chunk, contents->size);
	buffer_blob(&chunk, compressed, chunk.failed ? 0 : size);
	buffer_uint(&chunk, crc32_update(0, chunk.data, chunk.size), 4);
	put(writer, &chunk);
	buffer_clear(contents);
}

void pack_writer_add(struct pack_writer *writer, const struct entry *entry)
{
	pack_encode(writer->coder, entry, &writer->contents);
	if (writer->contents.size >= CHUNK_TARGET_SIZE)
		write_chunk(writer, CHUNK_RECORDS);
}

bool pack_writer_finish(struct pack_writer *writer, const struct recording_facts *source, uint64_t *size,
                        struct error *err)
{
	write_chunk(writer, CHUNK_RECORDS);
	buffer_string(&writer->contents, source->finished ? "" : source->damage);
	write_chunk(writer, CHUNK_TRAILER);
	*size = writer->size;
	*err = writer->failure;
	return !writer->failed && recording_file_finish(writer->out, err);
}

void pack_writer_free(struct pack_writer *writer)
{
	pack_coder_free(writer->coder);
	buffer_free(&writer->contents);
	free(writer);
}

/* Gives the chunk's contents, which lie in a new `room`; or a failed cursor. */
static struct cursor read_chunk(struct cursor *file, uint8_t **room, uint64_t *kind)
{
	size_t start = file->pos;
	*kind = cursor_varint_max(file, CHUNK_TRAILER);
	size_t size = cursor_varint_max(file, MAX_CHUNK_SIZE);
	struct cursor compressed = cursor_blob(file);
	uint32_t checksum = crc32_update(0, file->data + start, file->pos - start);
	if (cursor_uint(file, 4) != checksum || file->failed)
		return (struct cursor){ .failed = true };
	free(*room);
	*room = must_reallocarray(NULL, MAX_OF(size, 1), 1);
	if (ZSTD_decompress(*room, size, compressed.data, compressed.size) != size)
		return (struct cursor){ .failed = true };
	return cursor_over(*room, size);
}

struct pack_reader {
	struct pack_coder *coder;
	struct entry_sink sink;
	bool has_machine;
};

/* A malformed record fails the cursor. */
static bool deliver_records(struct pack_reader *reader, struct cursor *records, struct error *err)
{
	while (cursor_left(records)) {
		struct entry entry;
		enum pack_decoded decoded = pack_decode(reader->coder, records, &entry);
		if (decoded == PACK_TOO_NEW)
			return error_set(err, "this pack has records that need a later xanalyze");
		if (decoded == PACK_SKIPPED)
			continue;
		reader->has_machine |= decoded == PACK_ENTRY && entry.kind == ENTRY_MACHINE;
		if (decoded == PACK_MALFORMED || !reader->has_machine)
			records->failed = true;
		else if (!reader->sink.deliver(reader->sink.context, &entry, err))
			return false;
	}
	return true;
}

static bool read_chunks(struct pack_reader *reader, struct cursor file, struct recording_facts *facts,
                        struct error *err)
{
	AUTO_FREE uint8_t *room = NULL;
	for (;;) {
		size_t start = file.pos;
		uint64_t kind;
		struct cursor contents = read_chunk(&file, &room, &kind);
		if (!contents.failed && kind == CHUNK_TRAILER) {
			const char *damage = cursor_string(&contents);
			facts->finished = !*damage;
			snprintf(facts->damage, sizeof(facts->damage), "before it was packed: %.200s",
			         damage);
			return true;
		}
		if (!deliver_records(reader, &contents, err))
			return false;
		if (contents.failed) {
			snprintf(facts->damage, sizeof(facts->damage),
			         "the pack is cut short or damaged after byte %zu. What came before is used",
			         start);
			return true;
		}
	}
}

bool pack_read(struct cursor bytes, struct entry_sink sink, struct recording_facts *facts, struct error *err)
{
	*facts = (struct recording_facts){ .format = "pack", .bytes = bytes.size };
	cursor_bytes(&bytes, PACK_MAGIC_SIZE);
	uint64_t version = cursor_uint(&bytes, 4);
	if (version > PACK_VERSION)
		return error_set(err, "it is a pack of version %" PRIu64 ", which needs a later xanalyze",
		                 version);
	struct pack_reader reader = { .coder = pack_coder_new(), .sink = sink };
	bool ok = read_chunks(&reader, bytes, facts, err);
	pack_coder_free(reader.coder);
	return ok && (reader.has_machine ||
	              error_set(err, "the pack is cut short or damaged, and nothing in it can be read"));
}
