#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <zstd.h>

#include "host/base/alloc.h"
#include "host/perf_data/perf_data.h"
#include "host/perf_data/perf_format.h"

#define SAMPLE_COUNT 6
#define STACK_SIZE 32

static void put_words(struct buffer *out, const uint64_t *words, size_t size)
{
	for (size_t i = 0; i < size / 8; i++)
		buffer_uint(out, words[i], 8);
}

#define PUT_WORDS(out, ...) put_words(out, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* Empties `body`. */
static void put_record(struct buffer *out, uint32_t type, struct buffer *body)
{
	buffer_uint(out, type, 4);
	buffer_uint(out, PERF_RECORD_MISC_USER, 2);
	buffer_uint(out, PERF_RECORD_HEADER_SIZE + body->size, 2);
	buffer_bytes(out, body->data, body->size);
	buffer_free(body);
}

static void put_header(struct buffer *out)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
		               PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
		               PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_REGS_INTR,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
		.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
		.sample_regs_user = BIT(31) | BIT(32), /* arm64's sp and pc. */
		.sample_regs_intr = BIT(3),
	};
	struct buffer body = { 0 };
	buffer_bytes(out, "PERFILE2", 8);
	PUT_WORDS(out, 16);
	buffer_bytes(&body, &attr, sizeof(attr));
	put_record(out, TOOL_RECORD_ATTRIBUTES, &body);
}

static void put_samples(struct buffer *out)
{
	for (uint64_t time = SAMPLE_COUNT; time; time--) {
		struct buffer body = { 0 };
		PUT_WORDS(&body, 0x1000, time);
		PUT_WORDS(&body, 2, 9, 9, 9, 9, 9);                        /* Two counters. */
		PUT_WORDS(&body, 2, (uint64_t)PERF_CONTEXT_KERNEL, 0xabc); /* The chain. */
		PUT_WORDS(&body, 4);                                       /* Four bytes of fields. */
		PUT_WORDS(&body, 1, 9, 9, 9, 9);                           /* One branch. */
		PUT_WORDS(&body, PERF_SAMPLE_REGS_ABI_64, 0x8000, 0x1000);
		PUT_WORDS(&body, STACK_SIZE, time, 0, 0, 0, STACK_SIZE - 8);
		PUT_WORDS(&body, 9, PERF_SAMPLE_REGS_ABI_64, 0x33);
		put_record(out, PERF_RECORD_SAMPLE, &body);
	}
}

/* In pieces so small that every record spans several. */
static void put_compressed_samples(struct buffer *out, uint32_t type)
{
	AUTO_BUFFER struct buffer plain = { 0 };
	put_samples(&plain);
	uint8_t packed[4096];
	size_t size = ZSTD_compress(packed, sizeof(packed), plain.data, plain.size, 1);
	for (size_t at = 0; at < size; at += 16) {
		struct buffer body = { 0 };
		size_t piece = MIN_OF(size - at, 16);
		if (type == TOOL_RECORD_COMPRESSED_PADDED)
			PUT_WORDS(&body, piece);
		buffer_bytes(&body, packed + at, piece);
		if (type == TOOL_RECORD_COMPRESSED_PADDED)
			PUT_WORDS(&body, 0);
		put_record(out, type, &body);
	}
}

static struct buffer make_file(uint32_t type)
{
	struct buffer file = { 0 };
	put_header(&file);
	if (type == PERF_RECORD_SAMPLE)
		put_samples(&file);
	else
		put_compressed_samples(&file, type);
	return file;
}

static const uint32_t kinds[] = { PERF_RECORD_SAMPLE, TOOL_RECORD_COMPRESSED, TOOL_RECORD_COMPRESSED_PADDED };

static bool check_entry(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	uint64_t *count = context, word = 0;
	if (entry->kind == ENTRY_MACHINE)
		assert_string_equal(entry->machine->arch_name, "arm64");
	if (entry->kind != ENTRY_SAMPLE)
		return true;
	const struct sample *sample = entry->sample;
	assert_int_equal(sample->time, ++*count);
	assert_int_equal(sample->kernel_frame_count, 1);
	assert_int_equal(sample->kernel_frames[0], 0xabc);
	assert_int_equal(sample->fields_size, 4);
	assert_int_equal(sample->user_pc, 0x1000);
	assert_int_equal(sample->stack.size, STACK_SIZE - 8);
	assert_int_equal(stack_copy_read(&sample->stack, 0x8000, 8, &word), STACK_READ_OK);
	assert_int_equal(word, sample->time);
	assert_int_equal(sample->intr_regs.values[3], 0x33);
	return true;
}

/* From a copy of the exact size, so that the sanitizer sees any read past its end. */
static bool read_copy(const void *bytes, size_t size, struct entry_sink sink, struct recording_facts *facts)
{
	AUTO_FREE void *copy = must_memdup(bytes, size);
	struct error err;
	return perf_data_read_memory(copy, size, &(struct perf_surroundings){ 0 }, sink, facts, &err);
}

static void test_every_part_of_a_sample_is_found(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		AUTO_BUFFER struct buffer file = make_file(kinds[i]);
		struct recording_facts facts;
		uint64_t count = 0;
		assert_true(
			read_copy(file.data, file.size, (struct entry_sink){ check_entry, &count }, &facts));
		assert_true(facts.finished);
		assert_int_equal(count, SAMPLE_COUNT);
	}
}

static bool touch_entry(void *context, const struct entry *entry, struct error *err)
{
	(void)err;
	if (entry->kind != ENTRY_SAMPLE)
		return true;
	++*(uint64_t *)context;
	if (entry->sample->stack.size)
		free(must_memdup(entry->sample->stack.bytes, entry->sample->stack.size));
	free(must_memdup(entry->sample->fields, entry->sample->fields_size));
	return true;
}

static void test_no_cut_or_changed_byte_leads_outside_the_input(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		AUTO_BUFFER struct buffer file = make_file(kinds[i]);
		for (size_t at = 1; at < file.size; at++) {
			struct recording_facts facts;
			uint64_t count = 0;
			const struct entry_sink sink = { touch_entry, &count };
			read_copy(file.data, at, sink, &facts);
			assert_true(count < SAMPLE_COUNT);
			for (unsigned bit = 0; bit < 8; bit++) {
				file.data[at] ^= (uint8_t)BIT(bit);
				read_copy(file.data, file.size, sink, &facts);
				file.data[at] ^= (uint8_t)BIT(bit);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_part_of_a_sample_is_found),
		cmocka_unit_test(test_no_cut_or_changed_byte_leads_outside_the_input),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
