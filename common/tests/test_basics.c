#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "common/checksum.h"
#include "common/link.h"
#include "common/parse.h"
#include "common/plan.h"

static void varints_are_read_or_refused(void **state)
{
	(void)state;
	static const struct {
		const char *bytes;
		size_t size;
		bool fails;
		uint64_t want;
	} rows[] = {
		{ "\x7f", 1, false, 127 },
		{ "\x80\x01", 2, false, 128 },
		{ "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 10, false, UINT64_MAX },
		{ "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", 10, true, 0 },
		{ "\x80", 1, true, 0 },
		{ "", 0, true, 0 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct cursor cur = cursor_over(rows[i].bytes, rows[i].size);
		assert_int_equal(cursor_varint(&cur), rows[i].want);
		assert_int_equal(cur.failed, rows[i].fails);
	}
}

static void checksums_give_their_published_values(void **state)
{
	(void)state;
	assert_int_equal(crc32_update(crc32_update(0, "1234", 4), "56789", 5), 0xcbf43926);
	assert_int_equal(fnv_update(FNV_START, "foobar", 6), 0x85944171f73967e8);
}

static void durations_are_read_or_refused(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		uint64_t want; /* 0 for a refusal. */
	} rows[] = {
		{ "500ms", 500 * NS_PER_MS },
		{ "10s", 10 * NS_PER_S },
		{ "2m", 120 * NS_PER_S },
		{ "3", 3 * NS_PER_S },
		{ "1.5", 1500 * NS_PER_MS },
		{ ".25ms", 250 * NS_PER_US },
		{ "0.5h", 1800 * NS_PER_S },
		{ "", 0 },
		{ "s", 0 },
		{ "-1s", 0 },
		{ "1 s", NS_PER_S },
		{ "5MS", 5 * NS_PER_MS },
		{ "1 2s", 0 },
		{ "1.2.3", 0 },
		{ "99999999999h", 0 },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		uint64_t ns = 0;
		assert_int_equal(parse_duration(rows[i].text, &ns) ? ns : 0, rows[i].want);
	}
}

static void a_plan_arrives_whole_or_not_at_all(void **state)
{
	(void)state;
	struct event_request event = { .name = "cycles", .frequency = 99, .stack_mode = STACK_FULL };
	const char *command[] = { "sh", "", "a 'b' $c", NULL };
	AUTO_BUFFER struct buffer bytes = { 0 };
	plan_write(&bytes,
	           &(struct plan){ .events = &event, .event_count = 1, .command = command, .duration = 5 });
	for (size_t size = 0; size <= bytes.size; size++) {
		struct cursor cur = cursor_over(bytes.data, size);
		struct plan plan;
		assert_int_equal(plan_read(&cur, &plan), size == bytes.size);
		if (size == bytes.size) {
			assert_string_equal(plan.command[2], command[2]);
			assert_null(plan.command[3]);
			assert_true(list_is_empty(plan.processes));
			assert_int_equal(plan.events[0].frequency, 99);
		}
		plan_free(&plan);
	}
}

static void a_frame_is_taken_only_when_whole(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer bytes = { 0 };
	frame_write_text(&bytes, FRAME_NOTICE, "hello");
	struct link_frame frame;
	for (size_t size = 0; size <= bytes.size; size++) {
		struct cursor cur = cursor_over(bytes.data, size);
		assert_int_equal(frame_read(&cur, &frame),
		                 size == bytes.size ? FRAME_IS_WHOLE : FRAME_NEEDS_MORE);
		assert_int_equal(cur.pos, size == bytes.size ? size : 0);
	}
	assert_string_equal(cursor_string(&frame.payload), "hello");
	struct cursor huge = cursor_over("\x01\xff\xff\xff", 4);
	assert_int_equal(frame_read(&huge, &frame), FRAME_IS_BAD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_are_read_or_refused),
		cmocka_unit_test(checksums_give_their_published_values),
		cmocka_unit_test(durations_are_read_or_refused),
		cmocka_unit_test(a_plan_arrives_whole_or_not_at_all),
		cmocka_unit_test(a_frame_is_taken_only_when_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
