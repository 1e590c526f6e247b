#include "host/base/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

/*
 * A step for each character: brackets, which are inline unless they follow L (lines) or H (hanging); 1 for
 * that number; k to give the next value a key; n for a new line; and . to finish.
 */
static void write_steps(struct json *json, const char *steps)
{
	for (; *steps; steps++) {
		const char *key = NULL;
		enum json_layout layout = JSON_INLINE;
		for (; strchr("kLH", *steps); steps++) {
			if (*steps == 'k')
				key = "k";
			else
				layout = *steps == 'L' ? JSON_LINES : JSON_HANGING;
		}
		if (*steps == '{')
			json_begin_object(json, key, layout);
		else if (*steps == '[')
			json_begin_array(json, key, layout);
		else if (*steps == '}')
			json_end_object(json);
		else if (*steps == ']')
			json_end_array(json);
		else if (*steps == 'n')
			json_new_line(json);
		else if (*steps == '.')
			json_finish(json);
		else
			json_uint(json, key, 1);
	}
}

static void test_layouts(void **state)
{
	(void)state;
	static const struct {
		struct json (*start)(struct buffer *out);
		const char *steps, *want;
	} rows[] = {
		{ json_compact, "1", "1" },
		{ json_compact, "[[]{}1].", "[[],{},1]\n" },
		{ json_compact, "{k1nk[11]k1}", "{\"k\":1,\n\"k\":[1,1],\"k\":1}" },
		{ json_compact, "L[11]", "[\n1,\n1\n]" },
		{ json_compact, "H[11]", "[\n1,\n1]" },
		{ json_readable, "{k1k[11]}", "{\"k\": 1, \"k\": [1, 1]}" },
		{ json_readable, "L{k1kL[{}1]}.", "{\n  \"k\": 1,\n  \"k\": [\n    {},\n    1\n  ]\n}\n" },
		{ json_readable, "L{kL[]kH[]}", "{\n  \"k\": [\n  ],\n  \"k\": []\n}" },
		{ json_readable, "H[11]", "[\n      1,\n      1]" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		struct json json = rows[i].start(&out);
		write_steps(&json, rows[i].steps);
		assert_string_equal(buffer_text(&out), rows[i].want);
	}
}

static void test_a_wrong_structure_ends_the_program(void **state)
{
	(void)state;
	static const char *const rows[] = {
		"{1", "[k1", "{]", "[}", "]", "11", "[.", ".", "[[[[[[[[[[[[[[[[["
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		pid_t child = fork();
		assert_true(child >= 0);
		if (!child) {
			setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
			close(STDERR_FILENO);
			struct buffer out = { 0 };
			struct json json = json_compact(&out);
			write_steps(&json, rows[i]);
			_exit(0);
		}
		int status;
		assert_int_equal(waitpid(child, &status, 0), child);
		if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT)
			fail_msg("%s was accepted", rows[i]);
	}
}

static void test_strings_and_keys_are_escaped(void **state)
{
	(void)state;
	static const struct {
		const char *text, *want;
	} rows[] = {
		{ "", "\"\"" },
		{ " !#;=[]~", "\" !#;=[]~\"" },
		{ "caf\xc3\xa9\n\x7f", "\"caf\xc3\xa9\\\\x0a\\\\x7f\"" },
		{ "a<", "\"a\\u003c\"" },
		{ "a\\", "\"a\\\\\"" },
		{ "\"</script>\\\xff", "\"\\\"\\u003c/script>\\\\\\\\xff\"" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		AUTO_BUFFER struct buffer want = { 0 };
		struct json json = json_compact(&out);
		json_begin_object(&json, NULL, JSON_INLINE);
		json_string(&json, rows[i].text, rows[i].text);
		json_end_object(&json);
		buffer_printf(&want, "{%s:%s}", rows[i].want, rows[i].want);
		assert_string_equal(buffer_text(&out), buffer_text(&want));
	}
}

static void test_whole_numbers_and_times(void **state)
{
	(void)state;
	static const struct {
		void (*write)(struct json *json, const char *key, uint64_t value);
		uint64_t value;
		const char *want;
	} rows[] = {
		{ json_uint, 0, "0" },
		{ json_uint, UINT64_MAX, "18446744073709551615" },
		{ json_microseconds, 0, "0" },
		{ json_microseconds, 20000, "20" },
		{ json_microseconds, 1050, "1.05" },
		{ json_milliseconds, 1, "0.000001" },
		{ json_milliseconds, UINT64_MAX, "18446744073709.551615" },
		{ json_seconds, 999, "0.000000" },
		{ json_seconds, 1500000999, "1.500000" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer out = { 0 };
		struct json json = json_compact(&out);
		rows[i].write(&json, NULL, rows[i].value);
		assert_string_equal(buffer_text(&out), rows[i].want);
	}
}

static void test_other_values(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer out = { 0 };
	struct json json = json_compact(&out);
	json_begin_array(&json, NULL, JSON_INLINE);
	json_bool(&json, NULL, true);
	json_bool(&json, NULL, false);
	json_string(&json, NULL, NULL);
	json_strings(&json, NULL, (const char *[]){ "a", "b", NULL });
	json_int(&json, NULL, INT64_MIN);
	json_uint_or_null(&json, NULL, true, 7);
	json_uint_or_null(&json, NULL, false, 7);
	json_fixed(&json, NULL, 2.5, 4);
	json_fixed(&json, NULL, INFINITY, 4);
	json_significant(&json, NULL, 1.23456e-9, 3);
	json_significant(&json, NULL, NAN, 3);
	json_end_array(&json);
	assert_string_equal(
		buffer_text(&out),
		"[true,false,null,[\"a\",\"b\"],-9223372036854775808,7,null,2.5000,null,1.23e-09,null]");
}

static void test_a_stream_holds_little_and_loses_nothing(void **state)
{
	(void)state;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);
	AUTO_BUFFER struct buffer pending = { 0 };
	AUTO_BUFFER struct buffer whole = { 0 };
	struct json writers[] = { json_streamed(&pending, file), json_compact(&whole) };
	for (size_t i = 0; i < ARRAY_LEN(writers); i++) {
		json_begin_array(&writers[i], NULL, JSON_INLINE);
		for (uint64_t number = 0; number < 200000; number++)
			json_uint(&writers[i], NULL, number);
		json_end_array(&writers[i]);
		json_finish(&writers[i]);
	}
	fclose(file);
	assert_string_equal(text, buffer_text(&whole));
	assert_true(pending.capacity < size / 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_layouts),
		cmocka_unit_test(test_a_wrong_structure_ends_the_program),
		cmocka_unit_test(test_strings_and_keys_are_escaped),
		cmocka_unit_test(test_whole_numbers_and_times),
		cmocka_unit_test(test_other_values),
		cmocka_unit_test(test_a_stream_holds_little_and_loses_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
