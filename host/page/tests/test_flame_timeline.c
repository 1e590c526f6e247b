#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/page/flame_data.h"
#include "host/page/flame_timeline.h"

#define COUNT 400000
#define BRIEF UINT64_C(10000)
#define LONG UINT64_C(777777777)

/* One in the middle is long. */
static uint64_t length_of(size_t index)
{
	return index == COUNT / 2 ? LONG : BRIEF;
}

/* Reads up to `most` numbers of the array that starts at `text`. */
static void read_numbers(const char *text, uint64_t *numbers, size_t most)
{
	char *next = (char *)text;
	for (size_t i = 0; i < most && *next != ']'; i++)
		numbers[i] = strtoull(next + 1, &next, 10);
}

static void test_brief_spans_merge_and_lose_no_time(void **state)
{
	(void)state;
	struct history_input input = { .shown = { 0, UINT64_MAX } };
	struct history_thread thread = { .input = &input };
	for (size_t i = 0; i < COUNT; input.end += length_of(i++))
		vec_push(&thread.spans, (struct span){ .start = input.end,
		                                       .end = input.end + length_of(i),
		                                       .state = i % 2 ? SPAN_RUNNING : SPAN_LOCK,
		                                       .name = { "app", true } });
	struct history history = { 0 };
	vec_push(&history.threads, &thread);
	AUTO_BUFFER struct buffer json = { 0 };
	struct json writer = json_compact(&json);
	flame_timeline_json(&writer, NULL, &history, (struct call_choice){ 0 });
	assert_non_null(strstr(buffer_text(&json), "[2000000000,777777777,2,"));

	uint64_t time = 0, items = 0, merged = 0, running = 0;
	const char *end = strstr(buffer_text(&json), "\"calls\"");
	for (const char *at = strstr(buffer_text(&json), "[[") + 1; at < end; at = strchr(at + 1, '[')) {
		uint64_t fields[5] = { 0 };
		read_numbers(at, fields, ARRAY_LEN(fields));
		assert_int_equal(fields[0], time);
		time += fields[1];
		items++;
		merged += fields[3];
		running += fields[4];
	}
	assert_int_equal(time, input.end);
	assert_int_equal(merged, COUNT - 1);
	assert_int_equal(running, COUNT / 2 * BRIEF);
	assert_in_range(items, 1000, 50000);
	vec_free(&thread.spans);
	vec_free(&history.threads);
}

static void test_calls_without_switches_have_a_lane_and_merge(void **state)
{
	(void)state;
	struct history_input input = { .shown = { 0, UINT64_MAX } };
	struct history_thread thread = { .input = &input };
	struct history history = { 0 };
	vec_push(&history.threads, &thread);
	for (size_t i = 0; i < COUNT; input.end += length_of(i++))
		vec_push(&history.calls, (struct history_call){ &thread,
		                                                "handle",
		                                                input.end,
		                                                input.end + length_of(i),
		                                                (char *)"n=1",
		                                                { "app", true } });
	AUTO_BUFFER struct buffer json = { 0 };
	struct json writer = json_compact(&json);
	flame_timeline_json(&writer, NULL, &history, (struct call_choice){ "handle", BRIEF });
	assert_non_null(strstr(buffer_text(&json), "[2000000000,777777777,\"handle\",\"n=1\",0,1]"));

	uint64_t items = 0, merged = 0;
	const char *end = strstr(buffer_text(&json), "\"places\"");
	for (const char *at = strstr(buffer_text(&json), "[[") + 1; at < end; at = strchr(at + 1, '[')) {
		uint64_t fields[3] = { 0 };
		read_numbers(at, fields, ARRAY_LEN(fields));
		items++;
		merged += fields[2];
	}
	assert_int_equal(merged, COUNT - 1);
	assert_in_range(items, 1000, 20000);
	vec_free(&history.calls);
	vec_free(&history.threads);
}

/* Sums the last of each `width` numbers that follow the node, in the one stack under `key`. */
static uint64_t sum_weights(const char *json, const char *key, size_t width, size_t *count)
{
	char *next = strstr(strstr(json, key), "[[1") + strlen("[[1");
	uint64_t sum = 0;
	for (*count = 0; *next == ','; ++*count) {
		uint64_t last = 0;
		for (size_t i = 0; i < width; i++)
			last = strtoull(next + 1, &next, 10);
		sum += last;
	}
	return sum;
}

static void test_brief_waits_fall_into_bins_and_lose_no_time(void **state)
{
	(void)state;
	AUTO_FLAME_DATA struct flame_data data = { .weight = &weight_wall };
	struct event event = { .leader = &event };
	struct sample raw = { 0 };
	struct resolved_sample sample = { .raw = &raw, .event = &event, .comm = "app" };
	for (size_t i = 0; i < COUNT; i++, sample.elapsed += sample.duration) {
		sample.duration = length_of(i);
		assert_true(flame_consumer(&data).sample(&data, &sample, NULL));
	}
	AUTO_BUFFER struct buffer json = { 0 };
	struct json writer = json_compact(&json);
	json_begin_object(&writer, NULL, JSON_INLINE);
	flame_data_json(&writer, &data, &event, HEAP_NOT_MEASURED, (struct flame_naming){ 0 });
	assert_non_null(strstr(buffer_text(&json), ",2000000000,777777777"));
	size_t stretches, bins;
	uint64_t exact = sum_weights(buffer_text(&json), "\"stretches\"", 3, &stretches);
	assert_int_equal(exact + sum_weights(buffer_text(&json), "\"stacks\"", 4, &bins), sample.elapsed);
	assert_int_equal(stretches, 100000);
	assert_in_range(bins, 1, 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_brief_spans_merge_and_lose_no_time),
		cmocka_unit_test(test_calls_without_switches_have_a_lane_and_merge),
		cmocka_unit_test(test_brief_waits_fall_into_bins_and_lose_no_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
