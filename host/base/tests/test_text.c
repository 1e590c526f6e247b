#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/base/escape.h"
#include "host/base/human.h"

static void test_names_become_harmless(void **state)
{
	(void)state;
	static const struct {
		void (*escape)(struct buffer *, const char *);
		const char *text, *want;
	} rows[] = {
		{ escape_text, "", "" },
		{ escape_text, "caf\xc3\xa9; \033[2J\n", "caf\xc3\xa9; \\x1b[2J\\x0a" },
		{ escape_text, "\xc2\x9b\xe2\x82", "\\xc2\\x9b\\xe2\\x82" },
		{ escape_lines, "a\nb\r", "a\nb\\x0d" },
		{ escape_folded, "[net 0]; <b>\n", "[net 0]\\x3b <b>\\x0a" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		rows[i].escape(&out, rows[i].text);
		assert_string_equal(buffer_text(&out), rows[i].want);
	}
}

static void test_quantities_read_well(void **state)
{
	(void)state;
	assert_string_equal(human_size(1023).text, "1023 B");
	assert_string_equal(human_size(1536).text, "1.5 KiB");
	assert_string_equal(human_size(MIB - 1).text, "1.0 MiB");
	assert_string_equal(human_duration(250 * NS_PER_MS).text, "250 ms");
	assert_string_equal(human_share(0, 0).text, "0.0%");
	assert_string_equal(human_share(1, 100000).text, "<0.1%");
	assert_string_equal(human_share(99999, 100000).text, "99.9%");
	assert_string_equal(human_share(7, 7).text, "100.0%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_become_harmless),
		cmocka_unit_test(test_quantities_read_well),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
