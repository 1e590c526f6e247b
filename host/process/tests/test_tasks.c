#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/process/tasks.h"

static void map(struct tasks *tasks, uint32_t pid, uint64_t start, uint64_t end, const char *path)
{
	tasks_apply(tasks, &(struct entry){ .kind = ENTRY_MAPPING,
	                                    .mapping = { pid, start, end, 0, path, .identity = { 0 } } });
}

static const char *path_at(const struct tasks *tasks, uint32_t pid, uint64_t address)
{
	const struct mapping *mapping = address_space_find(tasks_address_space(tasks, pid), address);
	return mapping ? mapping->module->path : "";
}

static void test_random_mappings_match_a_table_of_addresses(void **state)
{
	(void)state;
	static const char *const paths[] = { "/a", "/b", "/c" };
	struct tasks tasks = { 0 };
	const char *want_path[64] = { 0 };
	uint64_t want_offset[64] = { 0 };
	unsigned seed = 1;
	for (int round = 0; round < 500; round++) {
		uint64_t start = (uint64_t)rand_r(&seed) % 48, end = start + (uint64_t)rand_r(&seed) % 16;
		map(&tasks, 1, start, end, paths[round % 3]);
		for (uint64_t address = start; address < end; address++) {
			want_path[address] = paths[round % 3];
			want_offset[address] = address - start;
		}
		for (uint64_t address = 0; address < ARRAY_LEN(want_path); address++) {
			assert_string_equal(path_at(&tasks, 1, address), want_path[address] ?: "");
			const struct mapping *mapping =
				address_space_find(tasks_address_space(&tasks, 1), address);
			if (mapping)
				assert_int_equal(mapping_file_offset(mapping, address), want_offset[address]);
		}
	}
	tasks_free(&tasks);
}

static void test_mappings_and_names_follow_the_process(void **state)
{
	(void)state;
	struct tasks tasks = { 0 };
	tasks_apply(&tasks, &(struct entry){ .kind = ENTRY_THREAD, .task = { 1, 1, 0, 0, "init" } });
	map(&tasks, 1, 10, 20, "/init");
	map(&tasks, 2, 30, 40, "/earlier-owner-of-the-pid");
	tasks_apply(&tasks, &(struct entry){ .kind = ENTRY_FORK, .task = { 2, 2, 1, 1, NULL } });
	map(&tasks, 1, 10, 20, "/later");
	assert_string_equal(path_at(&tasks, 2, 15), "/init");
	assert_string_equal(path_at(&tasks, 2, 35), "");
	assert_string_equal(tasks_thread_name(&tasks, 2), "init");

	tasks_apply(&tasks, &(struct entry){ .kind = ENTRY_EXEC, .task = { 2, 2, 0, 0, "sh" } });
	assert_string_equal(path_at(&tasks, 2, 15), "");
	assert_string_equal(path_at(&tasks, 1, 15), "/later");

	tasks_apply(&tasks, &(struct entry){ .kind = ENTRY_SEGMENT });
	assert_string_equal(path_at(&tasks, 1, 15), "");
	assert_string_equal(tasks_thread_name(&tasks, 2), "sh");
	assert_string_equal(tasks_thread_name(&tasks, 77), ":77");
	tasks_free(&tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_mappings_match_a_table_of_addresses),
		cmocka_unit_test(test_mappings_and_names_follow_the_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
