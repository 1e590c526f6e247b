#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "host/transport/shell_words.h"

static void test_split(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ " \t", "" },
		{ " ssh  -p\t22\n", "<ssh><-p><22>" },
		{ "a'b c'\"d e\" '' f\\ g", "<ab cd e><><f g>" },
		{ "'\\' \"\\\"\\n\\$\" $HOME *", "<\\><\"\\n$><$HOME><*>" },
		{ "end\\", "<end\\>" },
		{ "a 'b", "unclosed" },
		{ "\"a\\\"", "unclosed" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		word_list words = { 0 };
		AUTO_BUFFER struct buffer shown = { 0 };
		bool is_closed = shell_split(rows[i][0], &words);
		vec_for_each(word, &words)
			buffer_printf(&shown, "<%s>", *word);
		assert_string_equal(is_closed ? buffer_text(&shown) : "unclosed", rows[i][1]);
		word_list_free(&words);
	}
}

static void test_quoted_word_passes_through_a_shell(void **state)
{
	(void)state;
	char word[256] = { 0 }, printed[300] = { 0 };
	for (int i = 1; i < 256; i++)
		word[i - 1] = (char)i;
	AUTO_BUFFER struct buffer command = { 0 };
	buffer_printf(&command, "printf %%s");
	shell_quote(&command, word);
	FILE *shell = popen(buffer_text(&command), "r"); /* NOLINT(cert-env33-c): the shell is the judge. */
	assert_int_equal(fread(printed, 1, sizeof(printed) - 1, shell), 255);
	assert_int_equal(pclose(shell), 0);
	assert_string_equal(printed, word);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_split),
		cmocka_unit_test(test_quoted_word_passes_through_a_shell),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
