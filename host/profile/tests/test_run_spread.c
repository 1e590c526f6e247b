#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/util.h"
#include "host/profile/run_spread.h"

#define RUNS 6
#define FUNCTIONS 5

static void test_critical_values_of_t(void **state)
{
	(void)state;
	/* Degrees of freedom, t, and its two-sided p-value, as in any table. */
	static const double rows[][3] = { { 1, 12.706, 0.05 }, { 2, 9.925, 0.01 },  { 4, 2.776, 0.05 },
		                          { 5, 6.869, 0.001 }, { 30, 2.750, 0.01 }, { 7, 0, 1 } };
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_true(fabs(student_p_value(-rows[i][1], rows[i][0]) / rows[i][2] - 1) < 0.002);
}

/* The first function is `factor` times as slow after. */
static void test_runs(const double *slowness, double factor, struct spread_test *whole,
                      struct spread_test *tests)
{
	struct run_amount rows[FUNCTIONS][RUNS], sums[RUNS] = { 0 };
	const struct run_amount *selves[FUNCTIONS];
	for (size_t i = 0; i < FUNCTIONS; i++) {
		selves[i] = rows[i];
		for (size_t run = 0; run < RUNS; run++) {
			double count = 2000 * slowness[run] * (!i && run >= RUNS / 2 ? factor : 1);
			double sum = sums[run].amount + count;
			rows[i][run] = (struct run_amount){ count, count, count };
			sums[run] = (struct run_amount){ sum, sum, sum };
		}
	}
	struct run_spread spread = { .before_count = RUNS / 2, .count = RUNS };
	*whole = spread_test_whole(&spread, sums);
	spread_learn(&spread, selves, FUNCTIONS, whole->p_value < 0.005);
	for (size_t i = 0; i < FUNCTIONS; i++)
		tests[i] = spread_test_function(&spread, rows[i]);
}

static void test_an_unsteady_machine_neither_blames_nor_hides(void **state)
{
	(void)state;
	struct spread_test whole, tests[FUNCTIONS];
	test_runs((const double[]){ 1, 1.3, 0.9, 1.4, 1, 1.3 }, 1.2, &whole, tests);
	assert_true(whole.p_value > 0.1 && whole.percent > 15);
	assert_true(tests[0].p_value < 1e-6 && fabs(tests[0].percent - 20) < 0.01);
	assert_true(tests[1].p_value > 0.9 && fabs(tests[1].percent) < 0.01);
}

static void test_a_steady_slowdown_of_everything_is_real(void **state)
{
	(void)state;
	struct spread_test whole, tests[FUNCTIONS];
	test_runs((const double[]){ 1, 1.01, 0.99, 1.3, 1.31, 1.29 }, 1, &whole, tests);
	assert_true(whole.p_value < 0.001);
	assert_true(tests[1].p_value < 1e-6 && fabs(tests[1].percent - 30) < 0.01);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_critical_values_of_t),
		cmocka_unit_test(test_an_unsteady_machine_neither_blames_nor_hides),
		cmocka_unit_test(test_a_steady_slowdown_of_everything_is_real),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
