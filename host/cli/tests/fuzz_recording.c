/* A .xrec or a pack, through the pipeline and a view. A finding is a file that xanalyze itself can be given.
 */
#include <string.h>

#include "common/cursor.h"
#include "common/format/record_kinds.h"
#include "host/cli/tests/fuzzing_blocks.h"
#include "host/cli/tests/fuzzing_views.h"

#define MOST_GROWTH 256
#define USUAL_SAMPLE_LIMIT 16U

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	view_bytes(data, size);
	return 0;
}

static size_t random_below(unsigned *seed, size_t limit)
{
	assert(limit > 0);
	return (size_t)rand_r(seed) % limit;
}

static bool one_time_in(unsigned *seed, size_t count)
{
	return random_below(seed, count) == 0;
}

struct file_record {
	uint64_t type;
	struct cursor payload;
};

static bool next_record(struct cursor *contents, struct file_record *record)
{
	record->type = cursor_varint(contents);
	record->payload = cursor_blob(contents);
	return !contents->failed;
}

static void append_record(struct buffer *out, uint64_t type, const uint8_t *payload, size_t size)
{
	buffer_varint(out, type);
	buffer_blob(out, payload, size);
}

static void replace_contents(struct open_block *block, struct buffer *contents)
{
	buffer_free(&block->contents);
	block->contents = *contents;
	*contents = (struct buffer){ 0 };
}

/* Appends at most `limit` of the record's samples, and returns how many. A pack has one in each record. */
static uint64_t append_samples(struct buffer *out, struct file_record record, bool is_pack, uint64_t limit)
{
	AUTO_BUFFER struct buffer payload = { 0 };
	uint64_t count = 1;
	if (!is_pack) {
		count = cursor_varint(&record.payload);
		count = MIN_OF(count, limit);
		buffer_varint(&payload, count);
	}
	buffer_bytes(&payload, record.payload.data + record.payload.pos, cursor_left(&record.payload));
	append_record(out, record.type, payload.data, payload.size);
	return count;
}

static bool frames_the_recording(uint64_t type)
{
	return type == RECORD_MACHINE || type == RECORD_SEGMENT || type == RECORD_END;
}

/* Time goes with the number of samples, and a few reach the same code as many. This ends the recording early.
 */
static void keep_first_samples(struct open_recording *recording, uint64_t limit)
{
	vec_for_each(block, &recording->blocks) {
		AUTO_BUFFER struct buffer out = { 0 };
		struct cursor in = cursor_over(block->contents.data, block->contents.size);
		for (struct file_record record; cursor_left(&in) && next_record(&in, &record);) {
			if (record.type == RECORD_SAMPLES && limit)
				limit -= append_samples(&out, record, recording->is_pack, limit);
			else if (limit || frames_the_recording(record.type))
				append_record(&out, record.type, record.payload.data, record.payload.size);
		}
		if (!in.failed)
			replace_contents(block, &out);
	}
}

static void append_mutated(struct buffer *out, struct cursor bytes)
{
	uint8_t *room = buffer_reserve(out, bytes.size + MOST_GROWTH);
	assert(room);
	if (bytes.size)
		memcpy(room, bytes.data, bytes.size);
	out->size += LLVMFuzzerMutate(room, bytes.size, bytes.size + MOST_GROWTH);
}

/* Changes, drops, repeats or retypes it. Its length stays right, so the records after it are still read. */
static void append_mutated_record(struct buffer *out, struct file_record record, unsigned *seed)
{
	static const uint64_t types[] = {
		RECORD_MACHINE, RECORD_VDSO,    RECORD_SEGMENT,       RECORD_EVENT,      RECORD_FILE,
		RECORD_MAPPING, RECORD_THREAD,  RECORD_KERNEL_SYMBOL, RECORD_JIT_SYMBOL, RECORD_FORK,
		RECORD_EXEC,    RECORD_RENAME,  RECORD_EXIT,          RECORD_LOSS,       RECORD_THROTTLE,
		RECORD_END,     RECORD_SAMPLES, RECORD_SWITCHES,      RECORD_CPU_USE,
	};
	if (one_time_in(seed, 16))
		return;
	if (one_time_in(seed, 8)) {
		append_record(out, record.type, record.payload.data, record.payload.size);
		if (one_time_in(seed, 2))
			record.type = types[random_below(seed, ARRAY_LEN(types))];
	}
	AUTO_BUFFER struct buffer payload = { 0 };
	append_mutated(&payload, record.payload);
	append_record(out, record.type, payload.data, payload.size);
}

static void mutate_block(struct open_block *block, unsigned *seed)
{
	struct cursor in = cursor_over(block->contents.data, block->contents.size);
	struct file_record record;
	size_t count = 0;
	for (struct cursor ahead = in; next_record(&ahead, &record);)
		count++;
	AUTO_BUFFER struct buffer out = { 0 };
	if (!count || one_time_in(seed, 8)) {
		append_mutated(&out, in);
	} else {
		for (size_t before = random_below(seed, count); before; before--)
			next_record(&in, &record);
		buffer_bytes(&out, in.data, in.pos);
		next_record(&in, &record);
		append_mutated_record(&out, record, seed);
		buffer_bytes(&out, in.data + in.pos, cursor_left(&in));
	}
	replace_contents(block, &out);
}

/* A large block has more chances than a small one, though fewer for each of its bytes. */
static struct open_block *choose_block(const struct open_recording *recording, unsigned *seed)
{
	struct open_block *first = &recording->blocks.items[random_below(seed, recording->blocks.count)];
	struct open_block *second = &recording->blocks.items[random_below(seed, recording->blocks.count)];
	return first->contents.size >= second->contents.size ? first : second;
}

/* A changed byte would only fail a checksum, so most mutations are made inside one block. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct open_recording recording = recording_unseal(data, size);
	if (!recording.blocks.count)
		return LLVMFuzzerMutate(data, size, max_size);
	if (!one_time_in(&seed, 16))
		keep_first_samples(&recording, USUAL_SAMPLE_LIMIT << random_below(&seed, 3));
	bool damages_the_seal = one_time_in(&seed, 16);
	if (!damages_the_seal)
		mutate_block(choose_block(&recording, &seed), &seed);
	AUTO_BUFFER struct buffer sealed = recording_seal(&recording);
	open_recording_free(&recording);
	size = MIN_OF(sealed.size, max_size);
	memcpy(data, sealed.data, size);
	return damages_the_seal ? LLVMFuzzerMutate(data, size, max_size) : size;
}
