#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "common/checksum.h"
#include "host/base/vec.h"
#include "host/input/input.h"
#include "host/input/tests/random_samples.h"
#include "host/recording/xrec.h"

typedef VEC(uint64_t) digest_list;

struct written_block {
	size_t end, samples_by_end, segment;
};

struct written {
	struct buffer file;
	digest_list digests;
	VEC(struct written_block) blocks;
	size_t preamble_size; /* Of one copy. */
};

struct shape {
	unsigned threads;
	size_t stack_size, samples, samples_in_block, blocks_in_segment;
};

static struct written write_random(uint64_t seed, struct shape shape)
{
	struct written written = { 0 };
	struct sample_source *source = sample_source_new(seed, shape.threads, shape.stack_size);
	struct writer *writer = test_writer_new(&written.file);
	written.preamble_size = written.file.size / 2;
	for (size_t i = 0; i < shape.samples; i++) {
		size_t in_segment = shape.samples_in_block * shape.blocks_in_segment;
		const struct sample *sample = sample_source_next(source);
		if (i % in_segment == 0)
			test_begin_segment(writer, sample->time);
		if (i % 37 == 36)
			writer_task(writer, RECORD_EXEC,
			            &(struct task_record){ .tid = sample->tid, .name = "new" });
		assert_true(writer_sample(writer, sample));
		vec_push(&written.digests, sample_digest(sample));
		if ((i + 1) % shape.samples_in_block == 0) {
			writer_flush(writer);
			vec_push(&written.blocks,
			         (struct written_block){ written.file.size, i + 1, i / in_segment });
		}
	}
	writer_end(writer, 0);
	writer_free(writer);
	sample_source_free(source);
	return written;
}

static void written_free(struct written *written)
{
	buffer_free(&written->file);
	vec_free(&written->digests);
	vec_free(&written->blocks);
}

static bool collect_digest(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	if (entry->kind == ENTRY_SAMPLE)
		vec_push((digest_list *)context, sample_digest(entry->sample));
	return true;
}

struct outcome {
	bool ok;
	digest_list digests;
	struct recording_facts facts;
	struct error err;
};

static struct outcome read_in_pieces(const uint8_t *data, size_t size, size_t piece)
{
	struct outcome outcome = { .ok = true };
	struct xrec_reader *reader = xrec_reader_new((struct entry_sink){ collect_digest, &outcome.digests });
	for (size_t done = 0; done < size && outcome.ok; done += piece)
		outcome.ok = xrec_reader_feed(reader, data + done, MIN_OF(piece, size - done), &outcome.err);
	outcome.ok = outcome.ok && xrec_reader_finish(reader, &outcome.facts, &outcome.err);
	xrec_reader_free(reader);
	return outcome;
}

/* All that were written, but for those from `gap_start` up to `gap_end`. Frees the outcome. */
static void assert_samples(struct outcome *outcome, const struct written *written, size_t gap_start,
                           size_t gap_end)
{
	assert_true(outcome->ok);
	assert_int_equal(outcome->digests.count, written->digests.count - (gap_end - gap_start));
	for (size_t i = 0; i < outcome->digests.count; i++)
		assert_int_equal(outcome->digests.items[i],
		                 written->digests.items[i < gap_start ? i : i + gap_end - gap_start]);
	vec_free(&outcome->digests);
}

static void random_stack_sequences_survive_exactly(void **state)
{
	(void)state;
	static const struct shape shapes[] = {
		{ .threads = 1,
		  .stack_size = 512,
		  .samples = 1500,
		  .samples_in_block = 100,
		  .blocks_in_segment = 8 },
		/* More threads than slots. */
		{ .threads = 400,
		  .stack_size = 256,
		  .samples = 2000,
		  .samples_in_block = 500,
		  .blocks_in_segment = 9 },
		/* More words than the bases may hold. */
		{ .threads = 6,
		  .stack_size = MAX_STACK_SIZE,
		  .samples = 80,
		  .samples_in_block = 40,
		  .blocks_in_segment = 9 },
	};
	for (uint64_t seed = 1; seed <= 18; seed++) {
		struct written written = write_random(seed, shapes[seed % ARRAY_LEN(shapes)]);
		struct outcome outcome = read_in_pieces(written.file.data, written.file.size, 1 + seed * 997);
		assert_true(outcome.facts.finished);
		assert_samples(&outcome, &written, 0, 0);
		written_free(&written);
	}
}

static const struct shape small = { 2, 32, .samples = 18, .samples_in_block = 3, .blocks_in_segment = 2 };

static void a_file_cut_at_any_byte_gives_its_whole_blocks(void **state)
{
	(void)state;
	struct written written = write_random(21, small);
	for (size_t size = 0; size < written.file.size; size++) {
		struct outcome outcome = read_in_pieces(written.file.data, size, 500);
		if (size < written.preamble_size) {
			assert_false(outcome.ok);
			continue;
		}
		size_t whole = 0;
		vec_for_each(block, &written.blocks)
			whole = block->end <= size ? block->samples_by_end : whole;
		assert_false(outcome.facts.finished);
		assert_non_null(strstr(outcome.facts.damage, "cut short"));
		assert_samples(&outcome, &written, whole, written.digests.count);
	}
	written_free(&written);
}

static void one_damaged_byte_costs_at_most_the_rest_of_its_segment(void **state)
{
	(void)state;
	struct written written = write_random(22, small);
	for (size_t at = 0; at < written.file.size; at++) {
		size_t gap_start = 0, gap_end = 0;
		vec_for_each(block, &written.blocks) {
			if (!gap_end && at < block->end && at >= 2 * written.preamble_size) {
				gap_start = block->samples_by_end - small.samples_in_block;
				gap_end = (block->segment + 1) * small.samples_in_block *
				          small.blocks_in_segment;
			}
		}
		uint8_t flipped = (uint8_t)(1 << at % 8);
		written.file.data[at] ^= flipped;
		struct outcome outcome = read_in_pieces(written.file.data, written.file.size, 500);
		written.file.data[at] ^= flipped;
		assert_false(outcome.facts.finished);
		assert_samples(&outcome, &written, gap_start, gap_end);
	}
	written_free(&written);
}

static void later_releases_records_are_skipped_or_refused(void **state)
{
	(void)state;
	static const struct {
		uint8_t version, record_type;
		const char *refusal;
	} rows[] = {
		{ FORMAT_VERSION, 100, NULL },
		{ FORMAT_VERSION, 101, "records of type 101" },
		{ FORMAT_VERSION + 1, 100, "Use a later release" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer file = { 0 };
		writer_free(test_writer_new(&file));
		file.size = rows[i].version == FORMAT_VERSION ? file.size : 0;
		/* The segment and its end each have a field more than we know. */
		const uint8_t records[] = { RECORD_SEGMENT, 3, 0, 0, 9, rows[i].record_type, 1, 0,
			                    RECORD_END,     2, 0, 9 };
		block_write(&file,
		            (struct block_header){ rows[i].version, BLOCK_STARTS_SEGMENT, 7, 2,
		                                   sizeof(records), 0 },
		            records);
		struct outcome outcome = read_in_pieces(file.data, file.size, 500);
		assert_int_equal(outcome.ok && outcome.facts.finished, !rows[i].refusal);
		assert_non_null(strstr(outcome.err.text, rows[i].refusal ? rows[i].refusal : ""));
	}
}

struct fixture_sum {
	uint64_t entries, samples, digest;
};

static bool add_to_sum(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	struct fixture_sum *sum = context;
	uint64_t parts[] = { entry->time, 0, 0 };
	const char *text = "";
	if (entry->kind == ENTRY_SAMPLE) {
		parts[1] = sample_digest(entry->sample);
	} else if (entry->kind == ENTRY_MAPPING) {
		parts[1] = entry->mapping.start + entry->mapping.end + entry->mapping.file_offset;
		parts[2] = fnv_update(0, entry->mapping.identity.bytes, entry->mapping.identity.size);
		text = entry->mapping.path;
	} else if (entry->kind == ENTRY_KERNEL_SYMBOL) {
		parts[1] = entry->kernel_symbol.start + entry->kernel_symbol.end;
		text = entry->kernel_symbol.name;
	} else if (entry->kind >= ENTRY_THREAD && entry->kind <= ENTRY_EXIT) {
		parts[1] = (uint64_t)entry->task.pid << 32 | entry->task.tid;
		text = entry->task.name ? entry->task.name : "";
	}
	sum->entries++;
	sum->samples += entry->kind == ENTRY_SAMPLE;
	sum->digest = fnv_update(fnv_update(sum->digest, parts, sizeof(parts)), text, strlen(text));
	return true;
}

/* These were recorded on real kernels, and must never be made again or edited. */
static void released_recordings_still_open_whole(void **state)
{
	(void)state;
	static const struct {
		const char *name;
		struct fixture_sum sum;
	} rows[] = {
		{ "v1-arm64-default.xrec", { 454, 274, 0x960b66663650b843 } },
		{ "v1-arm64-full-registers-tracepoint.xrec", { 31, 2, 0x1a3897fabe002934 } },
		{ "v1-x86_32-system.xrec", { 262, 120, 0x1e5ba6b3913b866 } },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_FREE char *path = must_asprintf("host/recording/tests/fixtures/%s", rows[i].name);
		struct fixture_sum sum = { 0 };
		struct recording_facts facts;
		struct error err;
		assert_true(
			recording_read(path, NULL, (struct entry_sink){ add_to_sum, &sum }, &facts, &err));
		assert_true(facts.finished);
		assert_int_equal(sum.entries, rows[i].sum.entries);
		assert_int_equal(sum.samples, rows[i].sum.samples);
		assert_int_equal(sum.digest, rows[i].sum.digest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_stack_sequences_survive_exactly),
		cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_blocks),
		cmocka_unit_test(one_damaged_byte_costs_at_most_the_rest_of_its_segment),
		cmocka_unit_test(later_releases_records_are_skipped_or_refused),
		cmocka_unit_test(released_recordings_still_open_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
