#include "host/recording/xrec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/format/block.h"
#include "host/base/alloc.h"
#include "host/base/human.h"
#include "host/recording/xrec_records.h"

/* The second copy of the preamble starts within this. */
#define PREAMBLE_SEARCH (BLOCK_HEADER_SIZE + BLOCK_MAX_SIZE)
/* A file made of false headers could have us checksum a megabyte for every 30 bytes. */
#define WASTED_CHECKSUM_ALLOWANCE (16 * MIB)

struct xrec_reader {
	struct xrec_records *records;
	struct buffer pending;
	uint8_t *unpacked;
	uint64_t offset; /* Of the next byte to look at. */

	uint64_t recording_id;
	uint32_t next_sequence;
	bool saw_sync, saw_segment, in_segment, has_gap;
	bool may_skip; /* The last block was a preamble, after which segments may have been dropped. */

	uint64_t wasted_checksum_bytes;
	uint64_t damage_count, first_damage;
	bool in_damage;
};

struct xrec_reader *xrec_reader_new(struct entry_sink sink)
{
	struct xrec_reader *reader = must_calloc(1, sizeof(*reader));
	reader->records = xrec_records_new(sink);
	reader->unpacked = must_reallocarray(NULL, BLOCK_MAX_SIZE, 1);
	return reader;
}

void xrec_reader_free(struct xrec_reader *reader)
{
	if (!reader)
		return;
	xrec_records_free(reader->records);
	buffer_free(&reader->pending);
	free(reader->unpacked);
	free(reader);
}

static void note_damage(struct xrec_reader *reader)
{
	if (!reader->in_damage && !reader->damage_count++)
		reader->first_damage = reader->offset;
	reader->in_damage = true;
	reader->has_gap |= reader->saw_segment;
}

/* Whether a block of this recording can be read, given those before it. */
static bool follows_on(struct xrec_reader *reader, const struct block_header *header)
{
	bool in_sequence = header->sequence == reader->next_sequence;
	bool starts_segment = header->kind == BLOCK_STARTS_SEGMENT;
	/* A flight recorder drops its oldest segments, so the first may have any number. */
	if (!in_sequence && !(starts_segment && (!reader->saw_segment || reader->may_skip)))
		note_damage(reader);
	reader->has_gap |= !in_sequence && reader->saw_segment;
	reader->may_skip = false;
	if (starts_segment && reader->saw_segment && header->sequence < reader->next_sequence)
		return false;
	reader->next_sequence = MAX_OF(reader->next_sequence, header->sequence + 1);
	reader->in_segment = starts_segment || (reader->in_segment && in_sequence);
	reader->saw_segment |= starts_segment;
	return reader->in_segment;
}

static enum records_result read_contents(struct xrec_reader *reader, const uint8_t *block,
                                         const struct block_header *header, struct error *err)
{
	const uint8_t *contents = block_unpack(block, header, reader->unpacked);
	if (!contents)
		return RECORDS_MALFORMED;
	struct cursor cur = cursor_over(contents, header->size);
	if (header->kind == BLOCK_PREAMBLE)
		return xrec_read_preamble(reader->records, cur, err);
	return xrec_read_block(reader->records, cur, header->kind == BLOCK_STARTS_SEGMENT, err);
}

static bool read_block(struct xrec_reader *reader, const uint8_t *block, const struct block_header *header,
                       struct error *err)
{
	bool is_preamble = header->kind == BLOCK_PREAMBLE, has_preamble = xrec_has_preamble(reader->records);
	if (header->version > FORMAT_VERSION && !has_preamble)
		return error_set(
			err,
			"its format is version %u, and this xanalyze reads up to %u. Use a later release",
			header->version, FORMAT_VERSION);
	bool belongs = has_preamble ? header->recording_id == reader->recording_id : is_preamble;
	if (!belongs || header->version != FORMAT_VERSION || header->kind > BLOCK_CONTINUES_SEGMENT) {
		note_damage(reader);
		return true;
	}
	reader->may_skip |= is_preamble;
	if (is_preamble ? has_preamble : !follows_on(reader, header))
		return true;

	if (reader->has_gap && !xrec_report_gap(reader->records, err))
		return false;
	reader->has_gap = false;
	enum records_result result = read_contents(reader, block, header, err);
	reader->recording_id = header->recording_id;
	if (result == RECORDS_MALFORMED) {
		note_damage(reader);
		reader->in_segment = false;
	} else {
		reader->in_damage = false;
	}
	return result != RECORDS_FAILED;
}

static bool nothing_readable(const struct xrec_reader *reader, struct error *err)
{
	if (reader->saw_sync)
		return error_set(
			err, "the start of this recording is damaged or cut short, and nothing can be read");
	return error_set(err, reader->offset ? "this is not a recording. 'xanalyze record' makes one"
	                                     : "the file is empty");
}

/* The distance to the next place where a block could start. */
static size_t skip_damage(struct xrec_reader *reader, const uint8_t *data, size_t size)
{
	note_damage(reader);
	const uint8_t *next = memchr(data + 1, BLOCK_SYNC[0], size - 1);
	return next ? (size_t)(next - data) : size;
}

static bool is_last_block(const uint8_t *data, size_t size)
{
	return !memmem(data + 1, size - 1, BLOCK_SYNC, BLOCK_SYNC_SIZE);
}

static bool read_pending(struct xrec_reader *reader, bool at_end, struct error *err)
{
	size_t done = 0;
	while (done < reader->pending.size) {
		const uint8_t *data = reader->pending.data + done;
		size_t size = reader->pending.size - done;
		if (reader->offset > PREAMBLE_SEARCH && !xrec_has_preamble(reader->records))
			return nothing_readable(reader, err);
		struct block_header header;
		enum block_check check = block_check(data, size, &header);
		reader->saw_sync |= check != BLOCK_BAD_HEADER && size >= BLOCK_SYNC_SIZE;
		/* A damaged length also looks like a block that has yet to arrive. */
		if (check == BLOCK_NEEDS_MORE && (!at_end || is_last_block(data, size)))
			break;
		if (check == BLOCK_WHOLE && !read_block(reader, data, &header, err))
			return false;
		if (check == BLOCK_BAD_CHECKSUM)
			reader->wasted_checksum_bytes += header.stored_size;
		bool skip_whole = check == BLOCK_BAD_CHECKSUM &&
		                  reader->wasted_checksum_bytes > WASTED_CHECKSUM_ALLOWANCE + reader->offset;
		size_t step = check == BLOCK_WHOLE ? 0 : skip_damage(reader, data, size);
		if (check == BLOCK_WHOLE || skip_whole)
			step = BLOCK_HEADER_SIZE + header.stored_size;
		done += step;
		reader->offset += step;
	}
	buffer_consume(&reader->pending, done);
	return true;
}

bool xrec_reader_feed(struct xrec_reader *reader, const void *bytes, size_t size, struct error *err)
{
	buffer_bytes(&reader->pending, bytes, size);
	if (reader->pending.failed)
		return error_set(err, "out of memory");
	return read_pending(reader, false, err);
}

bool xrec_reader_finish(struct xrec_reader *reader, struct recording_facts *facts, struct error *err)
{
	if (!read_pending(reader, true, err))
		return false;
	bool has_ended = xrec_has_ended(reader->records);
	if (has_ended && reader->pending.size)
		note_damage(reader);
	reader->offset += reader->pending.size;
	buffer_clear(&reader->pending);
	if (!xrec_has_preamble(reader->records))
		return nothing_readable(reader, err);

	*facts = (struct recording_facts){ .format = "xrec",
		                           .bytes = reader->offset,
		                           .finished = has_ended && !reader->damage_count };
	if (reader->damage_count)
		snprintf(facts->damage, sizeof(facts->damage),
		         "the recording is damaged in %" PRIu64 " place%s, first at byte %" PRIu64
		         ". Each loses at most the rest of one segment%s",
		         reader->damage_count, plural(reader->damage_count), reader->first_damage,
		         has_ended ? "" : ", and its end is missing");
	else if (!has_ended)
		snprintf(facts->damage, sizeof(facts->damage),
		         "the recording was cut short. Everything up to its last whole block is shown");
	return true;
}
