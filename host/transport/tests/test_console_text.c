#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "host/transport/console_text.h"

static struct buffer heard(const char *text)
{
	return (struct buffer){ .data = (uint8_t *)text, .size = strlen(text) };
}

static void test_what_is_shown(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ "", "" },
		{ "a\r\r\nb", "a\nb" },
		{ "ec[   12.000345] usb 1-1: reset #\r\nho", "echo" },
		{ "# [ 7.123456] not yet ended $", "# " },
		{ "[root@cam 1.5]# [1.23]", "[root@cam 1.5]# [1.23]" },
		{ "\033[?2004h\033]0;title\a\033[01;32mcam\033(B\033[m$ \033[6n", "cam$ " },
		{ "abc\b \b\b \b", "a" },
		{ "a\n\b\bb", "a\nb" },
		{ "wra \rpped and \r\r\nkept", "wrapped and \nkept" },
		{ "\033\n# \033", "\n# " },
		{ "\033[12", "" },
		{ "\033]never ended", "" },
		{ "[   12.", "[   12." },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct buffer bytes = heard(rows[i][0]);
		AUTO_FREE char *shown = console_as_shown(&bytes);
		assert_string_equal(shown, rows[i][1]);
	}
}

static void test_prompts(void **state)
{
	(void)state;
	static const struct {
		const char *shown;
		enum prompt_kind kind;
	} rows[] = {
		{ "", PROMPT_NONE },
		{ "# \n", PROMPT_NONE },
		{ "Writing: 45%", PROMPT_NONE },
		{ "Last login: ", PROMPT_NONE },
		{ "Hit any key to stop autoboot:  2 ", PROMPT_NONE },
		{ "Welcome\nbuildroot login: ", PROMPT_LOGIN },
		{ "Password: ", PROMPT_PASSWORD },
		{ "root's password:", PROMPT_PASSWORD },
		{ "=> ", PROMPT_BOOT_LOADER },
		{ "u-boot=> ", PROMPT_BOOT_LOADER },
		{ "U-Boot# ", PROMPT_BOOT_LOADER },
		{ "barebox@Phytec:/ ", PROMPT_BOOT_LOADER },
		{ "root@cam:~/u-boot# ", PROMPT_COMMAND },
		{ "pi@cam:~ $ ", PROMPT_COMMAND },
		{ "cam:~> ", PROMPT_COMMAND },
		{ "# sh -c '\n> ", PROMPT_CONTINUATION },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (console_prompt(rows[i].shown) != rows[i].kind)
			fail_msg("'%s'", rows[i].shown);
}

static void test_any_bytes_give_text_with_no_controls(void **state)
{
	(void)state;
	static const char likely[] = "\033[] 0123456.\r\n\b\a#\xff";
	uint32_t random = 1;
	for (size_t round = 0; round < 20000; round++) {
		AUTO_BUFFER struct buffer bytes = { 0 };
		for (size_t i = 0; i < round % 24; i++) {
			random = random * 1664525 + 1013904223;
			buffer_bytes(&bytes, &likely[(random >> 16) % sizeof(likely)], 1);
		}
		AUTO_FREE char *shown = console_as_shown(&bytes);
		AUTO_FREE char *words = console_last_words(&bytes);
		assert_true(strlen(shown) <= bytes.size && !strpbrk(shown, "\033\r\b\a"));
		assert_null(strpbrk(words, "\033\r\n\b\a"));
		console_prompt(shown);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_is_shown),
		cmocka_unit_test(test_prompts),
		cmocka_unit_test(test_any_bytes_give_text_with_no_controls),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
