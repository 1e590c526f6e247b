#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/text/slow_calls.h"

/* It has one call of `handle`, which sleeps throughout. */
static void add_input(struct history *history, bool has_wakers)
{
	const struct thread_name name = { "app", true };
	struct history_input *input = must_calloc(1, sizeof(*input));
	*input = (struct history_input){ .number = history->inputs.count,
		                         .end = NS_PER_S,
		                         .shown = { 0, UINT64_MAX },
		                         .has_switches = true,
		                         .has_wakers = has_wakers };
	vec_push(&history->inputs, input);
	struct history_thread *thread = must_calloc(1, sizeof(*thread));
	*thread = (struct history_thread){ .input = input, .pid = 7, .tid = 7, .name = name };
	vec_push(&thread->spans, (struct span){ .end = NS_PER_S,
	                                        .state = SPAN_SLEEP,
	                                        .name = name,
	                                        .stack = history_stand_in(history, "nap") });
	vec_push(&history->threads, thread);
	vec_push(&history->calls,
	         (struct history_call){ thread, "handle", 0, NS_PER_S, must_strdup(""), name });
}

static bool shows_what_held_them_up(bool first_has_wakers, bool second_has_wakers)
{
	const struct overview overview = { .machine = { .arch_name = "arm64", .hostname = "cam" } };
	struct history history = { 0 };
	add_input(&history, first_has_wakers);
	add_input(&history, second_has_wakers);
	AUTO_BUFFER struct buffer text = { 0 };
	describe_slow_calls(&text, &overview, &history, (struct call_choice){ "handle", 0 }, 0);
	history_free(&history);
	assert_non_null(strstr(buffer_text(&text), "Where their time went"));
	return strstr(buffer_text(&text), "What they waited for");
}

static void test_wakers_count_whichever_input_has_them(void **state)
{
	(void)state;
	assert_true(shows_what_held_them_up(true, false));
	assert_true(shows_what_held_them_up(false, true));
	assert_false(shows_what_held_them_up(false, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_wakers_count_whichever_input_has_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
