#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/base/fold.h"

#define W10 "some words"
#define W54 W10 " " W10 " " W10 " " W10 " " W10
#define W98 W54 " " W10 " " W10 " " W10 " " W10
#define PATH "/usr/lib/aarch64-linux-gnu/libfoo.so"

static void test_folding(void **state)
{
	(void)state;
	static const struct {
		const char *text, *folded; /* NULL if it stays as it is. */
	} rows[] = {
		{ "One. Two.\n\nThree", NULL },
		{ W98 " ±\n", NULL },
		{ W98 " ab\n", W98 "\n    ab\n" },
		{ W54 ". " W54 ". End.\n", W54 ".\n    " W54 ".\n    End.\n" },
		{ "#   " W54 ". " W54 "\n", "#   " W54 ".\n#       " W54 "\n" },
		{ W54 " " PATH " " PATH "\n", NULL },
		{ W54 "  " W54 "\n", NULL },
		{ "  " W54 " " W54 "\n     ^ column 4", NULL },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		fold_lines(&out, rows[i].text);
		assert_string_equal(buffer_text(&out), rows[i].folded ?: rows[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_folding) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
