#include "host/profile/run_spread.h"

#include <math.h>

#include "host/base/vec.h"

/* A function with fewer samples in some run says too little about the machine. */
#define TELLING_SAMPLES 20
/* How many degrees of freedom the spread of all functions counts for, beside a function's own. */
#define USUAL_DEGREES 4
/* From here on, t is as good as normal. */
#define MAX_DEGREES 500

struct moments {
	double before, after, mean; /* Means. */
	double sampling_variance;   /* Of one run. */
	double further_variance;    /* What the runs of one side vary by beyond that. */
};

struct vote {
	double ratio, weight;
};

/* For whole degrees of freedom, the distribution is a finite series. */
double student_p_value(double t, double degrees_of_freedom)
{
	int degrees = (int)fmin(fmax(degrees_of_freedom, 1), MAX_DEGREES), is_odd = degrees % 2;
	double angle = atan(fabs(t) / sqrt(degrees)), cosine = cos(angle);
	double sum = 0, term = is_odd ? cosine : 1;
	for (int power = is_odd; power <= degrees - 2; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return fmax(0, 1 - (is_odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum));
}

static double own_degrees(const struct run_spread *spread)
{
	return (double)spread->count - 2;
}

/* `slowness` may be NULL. */
static struct moments moments_of(const struct run_spread *spread, const struct run_amount *row,
                                 const double *slowness)
{
	struct moments moments = { 0 };
	double amounts[ARRAY_LEN(spread->slowness)], count = (double)spread->count, squares = 0;
	for (size_t run = 0; run < spread->count; run++) {
		double divisor = slowness ? slowness[run] : 1;
		amounts[run] = row[run].amount / divisor;
		moments.mean += amounts[run] / count;
		moments.sampling_variance += row[run].sampling_variance / (divisor * divisor) / count;
		*(run < spread->before_count ? &moments.before : &moments.after) += amounts[run];
	}
	moments.before /= (double)spread->before_count;
	moments.after /= count - (double)spread->before_count;
	for (size_t run = 0; run < spread->count; run++)
		squares +=
			pow(amounts[run] - (run < spread->before_count ? moments.before : moments.after), 2);
	moments.further_variance = squares / own_degrees(spread) - moments.sampling_variance;
	return moments;
}

static struct spread_test test_means(const struct run_spread *spread, const struct moments *moments,
                                     double variance, double degrees)
{
	double distance = moments->after - moments->before;
	double error = sqrt(variance / (double)spread->before_count +
	                    variance / (double)(spread->count - spread->before_count));
	struct spread_test test = { .p_value = error > 0 ? student_p_value(distance / error, degrees)
		                                         : !(fabs(distance) > 0) };
	if (fabs(distance) > 0)
		test.percent = moments->before > 0 ? 100 * distance / moments->before : INFINITY;
	return test;
}

struct spread_test spread_test_whole(const struct run_spread *spread, const struct run_amount *whole)
{
	struct moments moments = moments_of(spread, whole, NULL);
	return test_means(spread, &moments, moments.sampling_variance + fmax(0, moments.further_variance),
	                  own_degrees(spread));
}

static bool is_telling(const struct run_spread *spread, const struct run_amount *row)
{
	for (size_t run = 0; run < spread->count; run++)
		if (row[run].samples < TELLING_SAMPLES || !(row[run].amount > 0))
			return false;
	return true;
}

static int compare_votes(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;
	return COMPARE(a->ratio, b->ratio);
}

/* A median, so that the functions which really changed do not count. */
static double slowness_of(const struct run_spread *spread, const struct run_amount *const *rows,
                          size_t row_count, size_t run)
{
	VEC(struct vote) votes = { 0 };
	double half = 0, slowness = 1;
	for (size_t i = 0; i < row_count; i++) {
		if (!is_telling(spread, rows[i]))
			continue;
		double samples = 0;
		for (size_t each = 0; each < spread->count; each++)
			samples += rows[i][each].samples;
		vec_push(&votes, (struct vote){ rows[i][run].amount / moments_of(spread, rows[i], NULL).mean,
		                                sqrt(samples) });
		half += sqrt(samples) / 2;
	}
	vec_sort(&votes, compare_votes);
	for (size_t i = 0; i < votes.count && half > 0; i++) {
		slowness = votes.items[i].ratio;
		half -= votes.items[i].weight;
	}
	vec_free(&votes);
	return slowness;
}

static void make_relative_to_mean(double *values, size_t count)
{
	double sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	for (size_t i = 0; i < count; i++)
		values[i] *= (double)count / sum;
}

void spread_learn(struct run_spread *spread, const struct run_amount *const *rows, size_t row_count,
                  bool whole_changed)
{
	for (size_t run = 0; run < spread->count; run++)
		spread->slowness[run] = slowness_of(spread, rows, row_count, run);
	if (whole_changed) {
		make_relative_to_mean(spread->slowness, spread->before_count);
		make_relative_to_mean(spread->slowness + spread->before_count,
		                      spread->count - spread->before_count);
	}
	/* Rows count by their amounts: squared, the largest would speak for all. */
	double further = 0, amounts = 0;
	for (size_t i = 0; i < row_count; i++) {
		if (!is_telling(spread, rows[i]))
			continue;
		struct moments moments = moments_of(spread, rows[i], spread->slowness);
		further += moments.further_variance / moments.mean;
		amounts += moments.mean;
	}
	spread->usual_variance = further > 0 ? further / amounts : 0;
}

struct spread_test spread_test_function(const struct run_spread *spread, const struct run_amount *row)
{
	struct moments moments = moments_of(spread, row, spread->slowness);
	double degrees = own_degrees(spread) + USUAL_DEGREES;
	double further = (own_degrees(spread) * fmax(0, moments.further_variance) +
	                  USUAL_DEGREES * spread->usual_variance * moments.mean * moments.mean) /
	                 degrees;
	double variance = moments.sampling_variance + further;
	/* Satterthwaite's rule: the variance of sampling is known, and only the rest is estimated. */
	return test_means(spread, &moments, variance,
	                  further > 0 ? degrees * pow(variance / further, 2) : MAX_DEGREES);
}
