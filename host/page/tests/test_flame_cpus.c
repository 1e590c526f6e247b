#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/history/cpu_lanes.h"
#include "host/page/flame_cpus.h"

/* A damaged recording may name any number of CPUs. */
static void test_more_cpus_than_exact_items(void **state)
{
	(void)state;
	const struct cpu_user user = { .kind = USER_THREAD, .name = "app", .priority = UNKNOWN_PRIORITY };
	struct cpu_lane lane = { 0 };
	vec_push(&lane.slices, (struct cpu_slice){ .start = 10, .end = 30, .thread = &user });
	struct cpu_lanes cpus = { 0 };
	for (size_t i = 0; i < 20001; i++)
		vec_push(&cpus.lanes, &lane);
	const struct filter everything = { 0 };
	struct history_input input = {
		.end = 100, .shown = { 0, UINT64_MAX }, .filter = &everything, .cpus = &cpus
	};
	struct history history = { 0 };
	vec_push(&history.inputs, &input);
	AUTO_BUFFER struct buffer text = { 0 };
	struct json json = json_compact(&text);
	json_begin_object(&json, NULL, JSON_INLINE);
	flame_cpus_json(&json, &history);
	vec_free(&history.inputs);
	vec_free(&cpus.lanes);
	vec_free(&lane.slices);
	assert_non_null(strstr(buffer_text(&text), "\"threads\":[[10,20,0]]"));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_more_cpus_than_exact_items) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
