/* Whether two sides differ by more than the runs of one side differ from each other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_RUNS_A_SIDE 20

/* What one run measured of a function, or of the whole. */
struct run_amount {
	double amount;
	double sampling_variance;
	double samples;
};

/* A row is an array with one run_amount for each run: first those before, then those after. */
struct run_spread {
	size_t before_count, count;           /* The caller sets these. There are at least three runs. */
	double slowness[2 * MAX_RUNS_A_SIDE]; /* A run's amounts are divided by this. */
	double usual_variance; /* What functions vary by besides, relative to their amounts squared. */
};

struct spread_test {
	double p_value;
	double percent; /* The change that is left once the runs' slowness is taken out. */
};

struct spread_test spread_test_whole(const struct run_spread *spread, const struct run_amount *whole);
/*
 * Learns from the self rows of all functions how slow the machine was in each run. If the whole changed
 * beyond noise, a slowness that a whole side shares is taken to be real, and stays in.
 */
void spread_learn(struct run_spread *spread, const struct run_amount *const *rows, size_t row_count,
                  bool whole_changed);
struct spread_test spread_test_function(const struct run_spread *spread, const struct run_amount *row);

/* The chance that Student's t is at least this far from 0. */
double student_p_value(double t, double degrees_of_freedom);
