#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "target/process/jit_map.h"

static void check(struct jit_map *map, uint64_t address, const char *want)
{
	char text[JIT_LINE_SIZE], got[2 * JIT_LINE_SIZE];
	const struct jit_span *span = jit_map_find(map, address);
	snprintf(got, sizeof(got), "%" PRIx64 "-%" PRIx64 " %.12s", span->start, span->end,
	         jit_map_name(map, &span->line, text));
	assert_string_equal(got, want);
}

/* A file of age 0 stays so for a minute, however slowly the test runs. */
static void set_age(const struct jit_map *map, time_t seconds)
{
	const struct timespec written = { time(NULL) + (seconds ? -seconds : 60), 0 };
	assert_int_equal(futimens(map->fd, (struct timespec[]){ written, written }), 0);
}

static void test_a_growing_map(void **state)
{
	(void)state;
	static const struct {
		const char *added;
		uint64_t address;
		const char *want;
	} rows[] = {
		{ "", 0x110, "0-ffffffffffffffff " },
		{ "100 100 wide one\n", 0x110, "100-200 wide one" },
		{ "0x140 0x1A inside\n", 0x110, "100-140 wide one" },
		{ "", 0x159, "140-15a inside" },
		{ "", 0x15a, "15a-200 wide one" },
		{ "300 10 hal", 0x300, "200-ffffffffffffffff " },
		{ "ves\n", 0x300, "300-310 halves" },
		{ "\n \nzz 10 bad\n300 1z bad\n300 0 empty\n300\n300 ffffffffffffffff huge\n", 0x300,
		  "300-310 halves" },
		{ "f0 200 over all\n", 0x159, "f0-2f0 over all" },
		{ "", 0x2f0, "2f0-300 " },
	};
	struct jit_map map = { .fd = memfd_create("map", 0) };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		dprintf(map.fd, "%s", rows[i].added);
		set_age(&map, 0);
		assert_true(jit_map_update(&map));
		check(&map, rows[i].address, rows[i].want);
	}
	dprintf(map.fd, "400 10 long%20000s500 10 inside\n600 10 after\n", "");
	assert_true(jit_map_update(&map));
	check(&map, 0x400, "400-410 long");
	check(&map, 0x500, "410-600 ");
	check(&map, 0x600, "600-610 after");

	lseek(map.fd, 0, SEEK_SET);
	dprintf(map.fd, "700 10 rewritten%30000s\n", "");
	check(&map, 0x600, "600-610 ");
	assert_true(jit_map_update(&map));
	check(&map, 0x600, "0-700 ");
	check(&map, 0x700, "700-710 rewritten");
	jit_map_close(&map);
}

static void test_line_endings(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		time_t age;
		const char *want;
	} rows[] = {
		{ "100 10 name\r\n", 0, "100-110 name" },
		{ "100 10 two words \t\n", 0, "100-110 two words" },
		{ "100 10 unended", 5, "100-110 unended" },
		{ "100 10 a newline is on its way", 0, "0-ffffffffffffffff " },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct jit_map map = { .fd = memfd_create("map", 0) };
		dprintf(map.fd, "%s", rows[i].text);
		set_age(&map, rows[i].age);
		assert_true(jit_map_update(&map));
		check(&map, 0x100, rows[i].want);
		jit_map_close(&map);
	}
}

static void test_a_huge_map_keeps_its_newest_lines(void **state)
{
	(void)state;
	struct jit_map map = { .fd = memfd_create("map", 0) };
	FILE *file = fdopen(dup(map.fd), "w");
	for (unsigned i = 1; i <= 2 * MAX_JIT_LINES; i++)
		fprintf(file, "%x 10 f%u\n", 16 * i, i);
	fclose(file);
	int updates = 1;
	while (!jit_map_update(&map) && updates < 100)
		updates++;
	assert_in_range(updates, 2, 99);
	assert_true(map.has_forgotten && map.lines.size <= MAX_JIT_LINES * sizeof(struct jit_line));
	check(&map, 0x10, "0-100010 ");
	for (uint64_t address = 0x200000; address > 0x1f0000; address -= 16)
		assert_int_equal(jit_map_find(&map, address)->start, address);
	check(&map, 0x200000, "200000-200010 f131072");
	jit_map_close(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_growing_map),
		cmocka_unit_test(test_line_endings),
		cmocka_unit_test(test_a_huge_map_keeps_its_newest_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
