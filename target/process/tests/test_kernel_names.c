#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <sys/mman.h>

#include "target/process/kernel_names.h"

#define FIRST 0x100000
#define SIZE 0x700U /* So that some functions cross a page. */
#define COUNT (2 * MAX_SEEN_FUNCTIONS)

static void load_functions(struct kernel_names *names)
{
	int fd = memfd_create("kallsyms", 0);
	for (unsigned i = 0; i < COUNT; i++)
		dprintf(fd, "%x T f%u\n", FIRST + i * SIZE, i);
	dprintf(fd, "%x T _etext\n", FIRST + COUNT * SIZE);
	lseek(fd, 0, SEEK_SET);
	kernel_symbols_load(&names->symbols, fd);
	assert_true(kernel_names_prepare(names));
}

static void each_function_is_new_once_in_a_segment(void **state)
{
	(void)state;
	static struct kernel_names names;
	struct kernel_symbol symbol;
	load_functions(&names);
	for (int round = 0; round < 4; round++) {
		bool starts_segment = round % 2 == 0;
		if (starts_segment)
			kernel_names_begin_segment(&names);
		assert_false(kernel_names_take_new(&names, FIRST - 1, &symbol));
		assert_false(kernel_names_take_new(&names, FIRST + COUNT * SIZE, &symbol));
		for (uint64_t start = FIRST; start < FIRST + COUNT * SIZE; start += SIZE) {
			assert_int_equal(kernel_names_take_new(&names, start, &symbol), starts_segment);
			if (starts_segment)
				assert_int_equal(symbol.start, start);
			assert_false(kernel_names_take_new(&names, start + SIZE - 1, &symbol));
		}
	}
	kernel_names_free(&names);
}

static void without_symbols_nothing_is_new(void **state)
{
	(void)state;
	static struct kernel_names names;
	struct kernel_symbol symbol;
	assert_true(kernel_names_prepare(&names));
	kernel_names_begin_segment(&names);
	assert_false(kernel_names_take_new(&names, FIRST, &symbol));
	kernel_names_free(&names);
}

static int file_with(const char *text)
{
	int fd = memfd_create("text", 0);
	dprintf(fd, "%s", text);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

static void a_module_that_is_loaded_later_takes_no_name_from_its_neighbour(void **state)
{
	(void)state;
	static struct kernel_names names;
	struct kernel_symbol symbol;
	kernel_symbols_load(&names.symbols, file_with("1000 T main\n2000 T _etext\n80100 t last\t[early]\n"));
	assert_true(kernel_names_prepare(&names));
	kernel_names_bound_modules(&names, file_with("early 16384 0 - Live 0x80000\n"));
	assert_false(kernel_names_take_new(&names, 0x85000, &symbol));
	assert_true(kernel_names_take_new(&names, 0x80200, &symbol));
	assert_string_equal(symbol.name, "last");
	assert_int_equal(symbol.end, 0x84000);
	kernel_names_free(&names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_function_is_new_once_in_a_segment),
		cmocka_unit_test(a_module_that_is_loaded_later_takes_no_name_from_its_neighbour),
		cmocka_unit_test(without_symbols_nothing_is_new)
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
