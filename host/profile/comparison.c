#include "host/profile/comparison.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "host/profile/run_spread.h"

struct sum {
	struct compared_function row;
	const char *modules[SIDE_COUNT];
	bool is_in_several;
	const struct stack_node *last_stack; /* The last that added to its total. */
	struct run_amount by_run[];          /* Of self in each run, then of total. */
};

/* The chance of `hits` or more, which must be at least the mean so that the terms fall. */
static double upper_tail(double hits, double misses, double chance)
{
	double term = exp(lgamma(hits + misses + 1) - lgamma(hits + 1) - lgamma(misses + 1) +
	                  hits * log(chance) + misses * log1p(-chance));
	double sum = 0;
	while (term > sum * 1e-12) {
		sum += term;
		term *= misses-- / ++hits * chance / (1 - chance);
	}
	return sum;
}

/* The two-sided p-value of `hits` in `hits + misses` trials that each hit with probability `chance`. */
static double binomial_p_value(uint64_t hits, uint64_t misses, double chance)
{
	if (!(chance > 0 && chance < 1))
		return 1;
	double a = (double)hits, b = (double)misses;
	if (a >= (a + b) * chance)
		return fmin(1, 2 * upper_tail(a, b, chance));
	return fmin(1, 2 * upper_tail(b, a, 1 - chance));
}

double change_percent(const struct change *change)
{
	if (change->amount[BEFORE] > 0)
		return 100 * (change->amount[AFTER] - change->amount[BEFORE]) / change->amount[BEFORE];
	return change->amount[AFTER] > 0 ? INFINITY : 0;
}

const char *change_verdict(const struct comparison *comparison, const struct change *change)
{
	if (!change->is_beyond_noise)
		return "noise";
	if (comparison->weight->of_heap)
		return change_percent(change) > 0 ? "more" : "less";
	return change_percent(change) > 0 ? "slower" : "faster";
}

const struct change *deciding_change(const struct compared_function *function)
{
	return function->self.is_beyond_noise ? &function->self : &function->total;
}

bool change_exceeds(const struct change *change, double percent)
{
	return change->is_beyond_noise && change_percent(change) > percent && change->net_percent > percent;
}

static bool has_build(const struct overview *overview, const struct module *wanted)
{
	vec_for_each(module, &overview->modules->list)
		if (wanted->identity.kind != IDENTITY_NONE &&
		    identity_equal(&(*module)->identity, &wanted->identity))
			return true;
	return false;
}

const char *comparison_name(struct comparison *comparison, int side, const struct location *location)
{
	const struct function *function = location->function;
	if (function->has_symbol || !location->module ||
	    has_build(comparison->sides[!side].overview, location->module))
		return intern(&comparison->names, function->name);
	AUTO_FREE char *name = must_asprintf("[%s]", short_file_name(function->file));
	return intern(&comparison->names, name);
}

static size_t run_count(const struct comparison *comparison)
{
	return comparison->runs[BEFORE].count + comparison->runs[AFTER].count;
}

bool comparison_has_several_runs(const struct comparison *comparison)
{
	return run_count(comparison) > SIDE_COUNT;
}

static void add_to(struct change *change, int side, struct run_amount *of_run, const struct stack_node *stack,
                   const struct weight *weight)
{
	change->weight[side] += stack_weight(stack, weight);
	change->samples[side] += stack->samples;
	change->squares += stack->squares;
	change->variance[side] += stack->variance;
	double amount = (double)stack_weight(stack, weight);
	of_run->amount += amount;
	of_run->samples += (double)stack->samples;
	if (weight->is_uneven)
		of_run->sampling_variance += weight->of_heap ? stack->variance : stack->squares;
	else if (stack->samples)
		of_run->sampling_variance += amount * amount / (double)stack->samples;
}

static struct sum *sum_by_name(struct comparison *comparison, struct map *sums, int side,
                               const struct location *location)
{
	const char *name = comparison_name(comparison, side, location);
	const char *module = short_file_name(location->function->file);
	struct sum *sum = map_get_or_new(sums, key_of(name), location->function->is_kernel,
	                                 sizeof(*sum) + 2 * run_count(comparison) * sizeof(*sum->by_run));
	sum->row.name = name;
	sum->row.is_kernel = location->function->is_kernel;
	sum->is_in_several |= sum->modules[side] && strcmp(sum->modules[side], module);
	sum->modules[side] = module;
	sum->row.module = sum->is_in_several ? NULL : module;
	return sum;
}

static void add_run(struct comparison *comparison, struct map *sums, int side,
                    const struct compared_side *run, size_t index, struct run_amount *whole)
{
	struct map by_function = { 0 };
	vec_for_each(stack, &run->profile->stacks) {
		if ((*stack)->origin->event != run->event)
			continue;
		add_to(&comparison->whole, side, &whole[index], *stack, comparison->weight);
		for (const struct stack_node *node = *stack; node->caller; node = node->caller) {
			struct sum *sum = map_get(&by_function, key_of(node->location->function), 0);
			if (!sum) {
				sum = sum_by_name(comparison, sums, side, node->location);
				map_put(&by_function, key_of(node->location->function), 0, sum);
			}
			if (node == *stack)
				add_to(&sum->row.self, side, &sum->by_run[index], *stack, comparison->weight);
			if (sum->last_stack != *stack)
				add_to(&sum->row.total, side, &sum->by_run[run_count(comparison) + index],
				       *stack, comparison->weight);
			sum->last_stack = *stack;
		}
	}
	map_free(&by_function);
}

static uint64_t weight_of_run(const struct comparison *comparison, const struct compared_side *run)
{
	uint64_t weight = 0;
	vec_for_each(stack, &run->profile->stacks)
		if ((*stack)->origin->event == run->event)
			weight += stack_weight(*stack, comparison->weight);
	return weight;
}

static double divisor_of_run(const struct comparison *comparison, const struct compared_side *run)
{
	if (comparison->basis == BASIS_SECOND)
		return (double)MAX_OF(run->overview->duration, 1) / (double)NS_PER_S;
	if (comparison->basis == BASIS_SHARE)
		return (double)MAX_OF(weight_of_run(comparison, run), 1);
	return 1;
}

static void choose_typical_run(struct comparison *comparison, int side)
{
	size_t count = comparison->runs[side].count;
	double amounts[MAX_RUNS_A_SIDE];
	for (size_t i = 0; i < count; i++) {
		const struct compared_side *run = &comparison->runs[side].items[i];
		amounts[i] = (double)weight_of_run(comparison, run) / divisor_of_run(comparison, run);
	}
	for (size_t i = 0; i < count; i++) {
		size_t rank = 0;
		for (size_t other = 0; other < count; other++)
			rank += other < i ? amounts[other] <= amounts[i] : amounts[other] < amounts[i];
		if (rank == (count - 1) / 2)
			comparison->typical_run[side] = i;
	}
	comparison->sides[side] = comparison->runs[side].items[comparison->typical_run[side]];
	comparison->typical_divisor[side] = divisor_of_run(comparison, &comparison->sides[side]);
}

static void divide(struct run_amount *of_run, double divisor)
{
	of_run->amount /= divisor;
	of_run->sampling_variance /= divisor * divisor;
}

static void add_runs(struct comparison *comparison, struct map *sums, struct run_amount *whole)
{
	size_t index = 0;
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(run, &comparison->runs[side]) {
			double divisor = divisor_of_run(comparison, run);
			comparison->divisor[side] += divisor;
			add_run(comparison, sums, side, run, index, whole);
			divide(&whole[index], divisor);
			map_for_each(entry, sums) {
				struct sum *sum = entry->value;
				divide(&sum->by_run[index], divisor);
				divide(&sum->by_run[run_count(comparison) + index], divisor);
			}
			index++;
		}
	}
}

/*
 * If both sides' true amounts are equal and their counts are Poisson, then each of the samples falls on AFTER
 * with a chance that follows from how much one sample stands for on each side.
 */
static double p_value_of_samples(const struct comparison *comparison, const struct change *change)
{
	double per_sample[SIDE_COUNT];
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct change *known = change->weight[side] ? change : &comparison->whole;
		per_sample[side] = (double)known->weight[side] / (double)known->samples[side] /
		                   comparison->divisor[side];
	}
	return binomial_p_value(change->samples[AFTER], change->samples[BEFORE],
	                        per_sample[BEFORE] / (per_sample[BEFORE] + per_sample[AFTER]));
}

/*
 * Waits differ in length, and the variance of their sum is the sum of their squares. So they are counted in
 * the unit that gives a Poisson count that same variance: one long wait among short ones counts as about one.
 */
static double p_value_of_uneven(const struct comparison *comparison, const struct change *change)
{
	double before = (double)change->weight[BEFORE], after = (double)change->weight[AFTER];
	if (!(change->squares > 0))
		return 1;
	double unit = change->squares / (before + after);
	return binomial_p_value((uint64_t)round(after / unit), (uint64_t)round(before / unit),
	                        comparison->divisor[AFTER] /
	                                (comparison->divisor[BEFORE] + comparison->divisor[AFTER]));
}

/*
 * A side with few samples understates its own variance, so both take it from what they have together. Where
 * all is exact, any change is real.
 */
static double p_value_of_heap(const struct comparison *comparison, const struct change *change)
{
	double variance = 0, weights = (double)change->weight[BEFORE] + (double)change->weight[AFTER];
	double per_unit = (change->variance[BEFORE] + change->variance[AFTER]) / fmax(weights, 1);
	double common = weights / (comparison->divisor[BEFORE] + comparison->divisor[AFTER]);
	for (int side = 0; side < SIDE_COUNT; side++)
		variance += per_unit * common / comparison->divisor[side];
	double distance = fabs(change->amount[AFTER] - change->amount[BEFORE]);
	return variance > 0 ? erfc(distance / sqrt(2 * variance)) : !(distance > 0);
}

static void test_against_noise(const struct comparison *comparison, struct change *change)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		change->amount[side] = (double)change->weight[side] / comparison->divisor[side];
	if (comparison->weight->of_heap)
		change->p_value = p_value_of_heap(comparison, change);
	else if (comparison->weight->is_uneven)
		change->p_value = p_value_of_uneven(comparison, change);
	else
		change->p_value = p_value_of_samples(comparison, change);
	change->p_limit = comparison->p_limit;
	change->net_percent = change_percent(change);
	change->is_beyond_noise = change->p_value < change->p_limit;
}

/* A change has to stand out from sampling and from the runs' spread, and in one direction. */
static void test_further(struct change *change, struct spread_test test, double p_limit)
{
	bool agrees = (test.percent > 0) == (change_percent(change) > 0);
	change->p_value = agrees ? fmax(change->p_value, test.p_value) : 1;
	change->p_limit = p_limit;
	change->net_percent = test.percent;
	change->is_beyond_noise = change->p_value < p_limit;
}

static double both_amounts(const struct change *change)
{
	return change->amount[BEFORE] + change->amount[AFTER];
}

/*
 * Half of the false alarm rate goes to the whole, a quarter to the selves and a quarter to the totals. Those
 * share theirs by size, so that a thousand tiny functions do not hide a change in a large one.
 */
static void test_against_spread(struct comparison *comparison, struct map *sums,
                                const struct run_amount *whole)
{
	struct run_spread spread = { .before_count = comparison->runs[BEFORE].count,
		                     .count = run_count(comparison) };
	VEC(const struct run_amount *) selves = { 0 };
	double all_selves = DBL_MIN, all_totals = DBL_MIN;
	map_for_each(entry, sums) {
		struct sum *sum = entry->value;
		vec_push(&selves, sum->by_run);
		all_selves += both_amounts(&sum->row.self);
		all_totals += both_amounts(&sum->row.total);
	}
	comparison->p_limit = FALSE_ALARM_RATE / 2;
	test_further(&comparison->whole, spread_test_whole(&spread, whole), comparison->p_limit);
	spread_learn(&spread, selves.items, selves.count, comparison->whole.is_beyond_noise);
	vec_free(&selves);
	map_for_each(entry, sums) {
		struct sum *sum = entry->value;
		test_further(&sum->row.self, spread_test_function(&spread, sum->by_run),
		             FALSE_ALARM_RATE / 4 * both_amounts(&sum->row.self) / all_selves);
		test_further(&sum->row.total, spread_test_function(&spread, sum->by_run + spread.count),
		             FALSE_ALARM_RATE / 4 * both_amounts(&sum->row.total) / all_totals);
	}
}

static double size_of(const struct change *change)
{
	return fabs(change->amount[AFTER] - change->amount[BEFORE]);
}

static int rank_of(const struct compared_function *function)
{
	if (function->self.is_beyond_noise)
		return 0;
	if (function->total.is_beyond_noise)
		return 1;
	return 2;
}

static int compare_functions(const void *left, const void *right)
{
	const struct compared_function *a = left, *b = right;
	int order = COMPARE(rank_of(a), rank_of(b));
	if (!order)
		order = COMPARE(size_of(&b->self), size_of(&a->self));
	if (!order)
		order = COMPARE(size_of(&b->total), size_of(&a->total));
	if (!order)
		order = COMPARE(b->self.amount[AFTER], a->self.amount[AFTER]);
	if (!order)
		order = strcmp(a->name, b->name);
	if (!order)
		order = COMPARE(a->is_kernel, b->is_kernel);
	return order;
}

static bool check_pair(const struct comparison *comparison, const struct compared_side *first,
                       const struct compared_side *second, struct error *err)
{
	const struct event_info *a = &first->event->info, *b = &second->event->info;
	if (strcmp(a->name, b->name))
		return error_set(
			err,
			"%s shows %s but %s shows %s.\n"
			"Record both with the same -e, or choose an event that both have with --event",
			first->path, a->name, second->path, b->name);
	if (comparison->weight->counts_samples && comparison->basis != BASIS_SHARE &&
	    (a->frequency != b->frequency || a->period != b->period))
		return error_set(err,
		                 "the recordings were sampled at different rates, so their counts cannot be "
		                 "compared.\nLeave out --weight samples, or add --per share");
	return true;
}

bool comparison_make(struct comparison *comparison, struct error *err)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		assert(comparison->runs[side].count && comparison->runs[side].items);
		vec_for_each(run, &comparison->runs[side])
			if (!check_pair(comparison, comparison->runs[BEFORE].items, run, err))
				return false;
		choose_typical_run(comparison, side);
	}
	struct map sums = { 0 };
	struct run_amount whole[SIDE_COUNT * MAX_RUNS_A_SIDE] = { 0 };
	add_runs(comparison, &sums, whole);
	/* Bonferroni's correction: each function is tested twice, and the whole once. */
	comparison->p_limit = FALSE_ALARM_RATE / (double)(2 * sums.count + 1);
	test_against_noise(comparison, &comparison->whole);
	map_for_each(entry, &sums) {
		struct sum *sum = entry->value;
		test_against_noise(comparison, &sum->row.self);
		test_against_noise(comparison, &sum->row.total);
	}
	if (comparison_has_several_runs(comparison))
		test_against_spread(comparison, &sums, whole);
	map_for_each(entry, &sums)
		vec_push(&comparison->functions, ((struct sum *)entry->value)->row);
	map_free_with_values(&sums);
	vec_sort(&comparison->functions, compare_functions);
	return true;
}

void comparison_free(struct comparison *comparison)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		vec_free(&comparison->runs[side]);
	vec_free(&comparison->functions);
	interner_free(&comparison->names);
}
