#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "target/base/small_libc.h"

PRINTF_LIKE(1, 2) static void compare_with_libc(const char *format, ...)
{
	for (size_t size = 0; size < 100; size++) {
		char got[100] = { 0 }, want[100] = { 0 };
		va_list ours, theirs;
		va_start(ours, format);
		va_copy(theirs, ours);
		assert_int_equal(small_vsnprintf(got, size, format, ours),
		                 vsnprintf(want, size, format, theirs));
		va_end(theirs);
		va_end(ours);
		assert_memory_equal(got, want, sizeof(got));
	}
}

static void test_formats(void **state)
{
	(void)state;
	compare_with_libc("%d %d %d %u %x 100%%", 0, -1, INT32_MIN, UINT32_MAX, 0xabcU);
	compare_with_libc("%ld %zu %" PRId64 " %llu", -5L, SIZE_MAX, INT64_MIN, 1ULL << 40);
	compare_with_libc("%016" PRIx64 " %05d %5d %02x", UINT64_C(0xbeef), -42, -42, 0x123U);
	compare_with_libc("%s|%.*s|%.*s|%6s|%c", "", 3, "abcdef", -1, "whole", "ab", 'z');
}

static void test_search(void **state)
{
	(void)state;
	static const char *const texts[] = { "", "a", "ab", "aab", "abaab", "b" };
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		for (size_t j = 0; j < ARRAY_LEN(texts); j++)
			assert_ptr_equal(small_strstr(texts[i], texts[j]), strstr(texts[i], texts[j]));
}

static void assert_filled(const uint8_t *bytes, size_t size, size_t value)
{
	assert_true(!size || (bytes[0] == value && !memcmp(bytes, bytes + 1, size - 1)));
}

static void test_random_allocations_keep_their_contents(void **state)
{
	(void)state;
	uint8_t *blocks[64] = { 0 };
	size_t sizes[64] = { 0 };
	unsigned seed = 1;
	for (int round = 0; round < 10000; round++) {
		size_t i = (size_t)rand_r(&seed) % 64, size = (size_t)rand_r(&seed) % (2U << round % 17);
		assert_filled(blocks[i], sizes[i], i + 1);
		if (round % 3) {
			blocks[i] = small_realloc(blocks[i], size);
			assert_filled(blocks[i], MIN_OF(size, sizes[i]), i + 1);
		} else {
			small_free(blocks[i]);
			blocks[i] = small_calloc(1, size);
			assert_filled(blocks[i], size, 0);
		}
		assert_int_equal((uintptr_t)blocks[i] % 16, 0);
		memset(blocks[i], (int)i + 1, sizes[i] = size);
	}
	assert_null(small_malloc(SIZE_MAX));
	assert_null(small_calloc(SIZE_MAX / 2 + 1, 2));
	assert_null(small_realloc(blocks[0], SIZE_MAX - 1));
}

static void test_no_mix_of_sizes_passes_the_limit(void **state)
{
	(void)state;
	void **chain = NULL, **block;
	size_t total = 0;
	for (size_t size = MIB; size >= 16; size /= 4)
		for (; (block = small_malloc(size)); total += size) {
			*block = chain;
			chain = block;
			assert_true(total + size <= HEAP_LIMIT);
		}
	assert_true(total > HEAP_LIMIT / 2);
	assert_null(table_alloc(1));
	for (; *chain; chain = block) {
		block = *chain;
		small_free(chain);
	}
	assert_null(small_realloc(chain, HEAP_LIMIT));
	small_free(small_realloc(chain, HEAP_LIMIT / 2));
	assert_non_null(block = table_alloc(MIB));
	free(block);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_formats),
		cmocka_unit_test(test_search),
		cmocka_unit_test(test_random_allocations_keep_their_contents),
		cmocka_unit_test(test_no_mix_of_sizes_passes_the_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
