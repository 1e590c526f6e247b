#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/base/intern.h"
#include "host/base/vec.h"

static void test_map_keeps_every_pair_as_it_grows(void **state)
{
	(void)state;
	struct map map = { 0 };
	assert_null(map_get(&map, 0, 0));
	for (uint64_t i = 0; i < 10000; i++)
		*(uint64_t *)map_get_or_new(&map, i % 100, i / 100 << 40, sizeof(uint64_t)) += i;
	for (uint64_t i = 0; i < 10000; i++)
		assert_int_equal(*(uint64_t *)map_get(&map, i % 100, i / 100 << 40), i);
	assert_null(map_get(&map, 100, 0));
	uint64_t sum = 0;
	map_for_each(entry, &map)
		sum += *(uint64_t *)entry->value;
	assert_int_equal(sum, 9999 * 10000 / 2);
	assert_int_equal(map.count, 10000);
	map_free_with_values(&map);
}

static void test_removal_leaves_the_other_keys(void **state)
{
	(void)state;
	static char values[3000];
	struct map map = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		map_put(&map, i, 7, &values[i]);
	for (size_t i = 0; i < ARRAY_LEN(values); i += 3)
		assert_ptr_equal(map_remove(&map, i, 7), &values[i]);
	assert_null(map_remove(&map, 0, 7));
	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		assert_ptr_equal(map_get(&map, i, 7), i % 3 ? &values[i] : NULL);
	assert_int_equal(map.count, 2000);
	map_free(&map);
}

static void test_equal_strings_are_one_pointer(void **state)
{
	(void)state;
	struct interner strings = { 0 };
	char text[] = "main";
	const char *first = intern(&strings, text);
	text[0] = 'r';
	assert_ptr_not_equal(intern(&strings, text), first);
	assert_ptr_equal(intern(&strings, "main"), first);
	interner_free(&strings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_map_keeps_every_pair_as_it_grows),
		cmocka_unit_test(test_removal_leaves_the_other_keys),
		cmocka_unit_test(test_equal_strings_are_one_pointer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
