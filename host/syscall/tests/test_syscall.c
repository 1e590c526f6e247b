#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "host/syscall/syscall.h"

static void assert_begins(const char *arch, const char *name, const char *expected)
{
	struct syscall call = { .arch = arch_by_name(arch),
		                .has_entry = true,
		                .argument_count = 6,
		                .arguments = { 0x1000, 2, 3, 4, 5, 6 } };
	snprintf(call.name, sizeof(call.name), "%s", name);
	AUTO_BUFFER struct buffer text = { 0 };
	syscall_describe(&text, &call);
	text.size = MIN_OF(text.size, strlen(expected));
	assert_string_equal(buffer_text(&text), expected);
}

static void registers_that_are_no_arguments_are_not_shown(void **state)
{
	(void)state;
	assert_begins("x86_32", "mmap", "mmap(0x1000)");
	assert_begins("x86_32", "select", "select(0x1000)");
	assert_begins("x86_32", "mmap2", "mmap2(0x1000, 2, 0x3, 0x4, 5, 0x6)");
	assert_begins("x86_64", "mmap", "mmap(0x1000, 2, 0x3, 0x4, 5, 0x6)");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(registers_that_are_no_arguments_are_not_shown) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
