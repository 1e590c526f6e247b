#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/text/diagnosis.h"

static void expect_memory_line(int64_t ring_size, const char *wanted)
{
	const struct board_facts facts = {
		.values = { [FACT_MEMORY_AVAILABLE] = 64 * MIB,
		            [FACT_CPUS_PRESENT] = 4,
		            [FACT_RING_SIZE] = ring_size },
		.name = "cam",
		.release = "6.1",
		.arch = "arm64",
		.agent_path = "/tmp/xagent",
	};
	AUTO_BUFFER struct buffer text = { 0 };
	diagnosis_write(&text, &facts, false);
	if (!strstr(buffer_text(&text), wanted))
		fail_msg("'%s' is not in:\n%s", wanted, buffer_text(&text));
}

static void test_rings_have_a_size_only_if_one_was_mapped(void **state)
{
	(void)state;
	expect_memory_line(
		2 * MIB,
		" 64.0 MiB available; the rings take 9.0 MiB; events take up to 13.8 MiB, or 704 threads\n");
	expect_memory_line(0, " 64.0 MiB available\n");
	expect_memory_line(FACT_UNKNOWN, " 64.0 MiB available\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rings_have_a_size_only_if_one_was_mapped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
