#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/text/probe_counts.h"
#include "host/text/tests/probe_event.h"

static void test_probes_line_up_after_functions_of_any_length(void **state)
{
	(void)state;
	struct event events[] = { probe_event("in", "receive_packet", ROLE_PLAIN),
		                  probe_event("out", "send", ROLE_PLAIN) };
	struct overview overview = { .machine = { .arch_name = "arm64", .hostname = "cam" } };
	for (size_t i = 0; i < ARRAY_LEN(events); i++) {
		events[i].passed_samples = 5;
		vec_push(&overview.events, &events[i]);
	}
	AUTO_BUFFER struct buffer text = { 0 };
	describe_probe_counts(&text, &overview, 0);
	vec_free(&overview.events);
	for (size_t i = 0; i < ARRAY_LEN(events); i++)
		hit_decoder_free(events[i].decoder);
	assert_string_equal(strstr(buffer_text(&text), "#  Share"),
	                    "#  Share       Hits  Function        Probe\n"
	                    "  50.00%          5  receive_packet  in\n"
	                    "  50.00%          5  send            out\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_probes_line_up_after_functions_of_any_length),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
