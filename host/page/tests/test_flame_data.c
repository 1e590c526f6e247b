#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/page/flame_data.h"

#define PERIOD 7

/* One stack is sampled at a steady rate, so how many samples each tick must hold is known. */
static void check_ticks(uint64_t count, uint64_t interval, uint64_t resolution)
{
	AUTO_FLAME_DATA struct flame_data data = { .weight = &weight_period };
	struct event event = { .leader = &event };
	struct sample raw = { .period = PERIOD };
	struct consumer consumer = flame_consumer(&data);
	for (uint64_t i = 0; i < count; i++) {
		struct resolved_sample sample = {
			.raw = &raw, .event = &event, .comm = "app", .elapsed = i * interval
		};
		assert_true(consumer.sample(consumer.context, &sample, NULL));
	}
	AUTO_BUFFER struct buffer json = { 0 };
	struct json writer = json_compact(&json);
	json_begin_object(&writer, NULL, JSON_INLINE);
	flame_data_json(&writer, &data, &event, HEAP_NOT_MEASURED, (struct flame_naming){ 0 });
	char *next = strchr(buffer_text(&json), ':') + 1;
	assert_int_equal(strtoull(next, NULL, 10), resolution);

	next = strstr(next, "[[1,") + strlen("[[1");
	uint64_t step = MAX_OF(interval, resolution);
	for (uint64_t seen = 0; seen < count; seen += step / interval) {
		uint64_t samples = MIN_OF(step / interval, count - seen);
		const uint64_t cell[] = { 0, seen * interval / resolution, samples, samples * PERIOD };
		for (size_t i = 0; i < ARRAY_LEN(cell); i++)
			assert_int_equal(strtoull(next + 1, &next, 10), cell[i]);
	}
	assert_string_equal(next, "]]");
}

static void test_few_samples_keep_their_times(void **state)
{
	(void)state;
	check_ticks(1000, 2000 * NS_PER_US, NS_PER_US);
}

static void test_many_samples_fall_into_bins(void **state)
{
	(void)state;
	/* The bins are widened as it goes, and again at the end. */
	check_ticks(550000, 1000 * NS_PER_US, 5000000 * NS_PER_US);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_few_samples_keep_their_times),
		cmocka_unit_test(test_many_samples_fall_into_bins),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
