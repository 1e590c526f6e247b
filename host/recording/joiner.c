#include "host/recording/joiner.h"

#include "common/format/block.h"
#include "host/base/alloc.h"
#include "host/recording/xrec.h"

struct joiner {
	struct recording_file *file;
	struct entry_sink sink;
	struct xrec_reader *reader;
	bool is_running;
	uint32_t part;
	struct buffer preamble, held;
	struct block_header last_block;
	uint64_t time_unit, segment_start, time;
};

static bool note_entry(void *context, const struct entry *entry, struct error *err)
{
	struct joiner *joiner = context;
	if (entry->kind == ENTRY_MACHINE)
		joiner->time_unit = entry->machine->time_unit;
	else if (entry->kind == ENTRY_SEGMENT)
		joiner->segment_start = entry->time;
	joiner->time = MAX_OF(joiner->time, entry->time);
	return joiner->sink.deliver(joiner->sink.context, entry, err);
}

struct joiner *joiner_new(struct recording_file *file, struct entry_sink sink, bool is_running)
{
	struct joiner *joiner = must_calloc(1, sizeof(*joiner));
	*joiner = (struct joiner){ file, sink, xrec_reader_new((struct entry_sink){ note_entry, joiner }),
		                   .is_running = is_running };
	return joiner;
}

void joiner_free(struct joiner *joiner)
{
	xrec_reader_free(joiner->reader);
	buffer_free(&joiner->preamble);
	buffer_free(&joiner->held);
	free(joiner);
}

static bool put(struct joiner *joiner, const void *bytes, size_t size, struct error *err)
{
	return recording_file_write(joiner->file, bytes, size, err) &&
	       xrec_reader_feed(joiner->reader, bytes, size, err);
}

static bool put_held(struct joiner *joiner, struct error *err)
{
	bool ok = put(joiner, joiner->held.data, joiner->held.size, err);
	buffer_clear(&joiner->held);
	return ok;
}

/* A preamble between segments tells a reader that those in between were dropped on purpose. */
bool joiner_begin_part(struct joiner *joiner, uint32_t number, struct error *err)
{
	bool follows_gap = joiner->part && number != joiner->part + 1;
	joiner->part = number;
	return put_held(joiner, err) &&
	       (!follows_gap || put(joiner, joiner->preamble.data, joiner->preamble.size, err));
}

bool joiner_add(struct joiner *joiner, const void *bytes, size_t size, struct error *err)
{
	if (!joiner->part && joiner->preamble.size < BLOCK_MAX_SIZE)
		buffer_bytes(&joiner->preamble, bytes, size);
	struct buffer *held = &joiner->held;
	buffer_bytes(held, bytes, size);
	if (held->failed || joiner->preamble.failed)
		return error_set(err, "out of memory");
	size_t whole = 0;
	while (whole < held->size) {
		struct block_header header;
		enum block_check check = block_check(held->data + whole, held->size - whole, &header);
		if (check == BLOCK_NEEDS_MORE)
			break;
		if (check != BLOCK_WHOLE)
			return put_held(joiner, err); /* Damage is copied as it is. */
		joiner->last_block = header;
		whole += BLOCK_HEADER_SIZE + header.stored_size;
	}
	bool ok = put(joiner, held->data, whole, err);
	buffer_consume(held, whole);
	return ok;
}

static bool put_end(struct joiner *joiner, struct error *err)
{
	AUTO_BUFFER struct buffer time = { 0 };
	AUTO_BUFFER struct buffer record = { 0 };
	buffer_varint(&time, (joiner->time - joiner->segment_start) / joiner->time_unit << 1);
	buffer_varint(&record, RECORD_END);
	buffer_blob(&record, time.data, time.size);
	struct block_header header = joiner->last_block;
	header.kind = BLOCK_CONTINUES_SEGMENT;
	header.sequence++;
	header.size = (uint32_t)record.size;
	buffer_clear(&joiner->held);
	block_write(&joiner->held, header, record.data);
	return put_held(joiner, err);
}

bool joiner_finish(struct joiner *joiner, struct error *err)
{
	struct recording_facts facts;
	return (joiner->is_running && joiner->segment_start ? put_end(joiner, err) : put_held(joiner, err)) &&
	       xrec_reader_finish(joiner->reader, &facts, err);
}
