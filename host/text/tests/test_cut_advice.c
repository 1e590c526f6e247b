#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/text/tests/probe_event.h"
#include "host/wording/cut_advice.h"

#define AGENT_ADVICE "That is xanalyze's own agent, and needs no fix."
#define NO_CFI_ADVICE "That code has no usable unwind tables. Give"

/* One stack is cut in each of `paths`, and one more in the first. */
static void describe(struct buffer *out, const struct overview *overview, enum stack_end end,
                     const char *const paths[2])
{
	struct module modules[] = { { .path = paths[0] }, { .path = paths[1] } };
	struct stack_tally tally = { 0 };
	for (size_t i = 0; i < (paths[1] ? 3U : 2U); i++)
		tally_add(&tally, (struct stack_ending){ .end = end, .module = &modules[i / 2] }, 4096);
	buffer_clear(out);
	describe_cut(out, overview, &tally, end, true);
	tally_free(&tally);
}

static void test_no_remedy_is_offered_for_the_agent(void **state)
{
	(void)state;
	static const char *const paths[] = { "/tmp/.xanalyze-root/xagent", "/usr/bin/xagent-arm64" };
	AUTO_BUFFER struct buffer text = { 0 };
	for (enum stack_end end = FIRST_CUT; end < STACK_END_COUNT; end++) {
		for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
			AUTO_FREE char *wanted =
				must_asprintf("in %s (%s). " AGENT_ADVICE, paths[i], cut_reason(end));
			describe(&text, &(struct overview){ 0 }, end, (const char *[]){ paths[i], NULL });
			assert_string_equal(buffer_text(&text), wanted);
		}
	}
}

static void test_other_files_keep_their_remedy(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = { 0 };
	describe(&text, &(struct overview){ 0 }, CUT_NO_CFI, (const char *[]){ "/bin/xagent", "/bin/app" });
	assert_non_null(strstr(buffer_text(&text), "most often in /bin/xagent (no-cfi). " AGENT_ADVICE
	                                           " The rest stop in other files. " NO_CFI_ADVICE));
	describe(&text, &(struct overview){ 0 }, CUT_NO_CFI, (const char *[]){ "/xagent/xagent-ui", NULL });
	assert_non_null(strstr(buffer_text(&text), "in /xagent/xagent-ui (no-cfi). " NO_CFI_ADVICE));
}

static void test_latency_is_suggested_only_where_it_would_help(void **state)
{
	(void)state;
	const char *const app[] = { "/bin/app", NULL };
	struct event clock = { 0 }, timed = probe_event("handle", "handle", ROLE_LATENCY_RETURN);
	struct event plain = probe_event("handle", "handle", ROLE_PLAIN);
	struct overview overview = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	vec_push(&overview.events, &clock);
	vec_push(&overview.events, &timed);
	describe(&text, &overview, CUT_RETURN_PROBE, app);
	assert_non_null(strstr(buffer_text(&text), "The call was already under way when recording began"));
	assert_null(strstr(buffer_text(&text), "--latency"));

	vec_push(&overview.events, &plain);
	describe(&text, &overview, CUT_RETURN_PROBE, app);
	assert_non_null(strstr(buffer_text(&text), "or use --latency"));
	vec_free(&overview.events);
	hit_decoder_free(timed.decoder);
	hit_decoder_free(plain.decoder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_remedy_is_offered_for_the_agent),
		cmocka_unit_test(test_other_files_keep_their_remedy),
		cmocka_unit_test(test_latency_is_suggested_only_where_it_would_help),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
