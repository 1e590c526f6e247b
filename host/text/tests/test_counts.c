#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/text/counts.h"

/* Each of two kinds of core runs 2,000 instructions in 1,000 cycles, for a second. */
static void describe_two_kinds_of_core(struct buffer *out, bool counts_all_cycles)
{
	static const char files[] = "big/cpus\0"
				    "0\0"
				    "little/cpus\0"
				    "1";
	AUTO_PMUS struct pmus pmus = { 0 };
	buffer_bytes(&pmus.files, files, sizeof(files));
	pmus_read(&pmus);
	event_spec_list specs = { 0 };
	struct error err;
	assert_true(event_specs_parse("cycles,instructions", &specs, &err));
	struct counts counts = { .is_of_whole_system = true, .chosen_cpus = &(cpu_list){ 0 } };
	vec_for_each(spec, &specs)
		assert_true(counts_add_event(&counts, spec, &pmus, &err));
	counts.elapsed = NS_PER_S;
	for (size_t i = 0; i < counts.counters.count; i++) {
		struct counter_reading *reading = &counts.counters.items[i].latest;
		reading->time_enabled = NS_PER_S;
		if (i == 0 && !counts_all_cycles)
			continue;
		reading->time_running = NS_PER_S;
		reading->count = i < 2 ? 1000 : 2000;
	}
	describe_counts(out, &counts, "cam");
	counts_free(&counts);
	event_specs_free(&specs);
}

static void test_a_ratio_needs_all_of_the_other_count(void **state)
{
	(void)state;
	static const struct {
		bool counts_all_cycles;
		const char *want;
	} rows[] = {
		{ true, "4000  instructions  2.00 a cycle\n" },
		{ false, "4000  instructions  4.00 thousand a second\n" },
	};
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		describe_two_kinds_of_core(&text, rows[i].counts_all_cycles);
		if (!strstr(buffer_text(&text), rows[i].want))
			fail_msg("'%s' is not in:\n%s", rows[i].want, buffer_text(&text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_a_ratio_needs_all_of_the_other_count) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
