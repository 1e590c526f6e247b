#include "host/profile/comparison.h"

#include <math.h>
#include <string.h>

struct sum {
	struct compared_function row;
	const char *modules[SIDE_COUNT];
	bool is_in_several;
	const struct stack_node *last_stack; /* The last that added to its total. */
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

bool change_exceeds(const struct change *change, double percent)
{
	return change->is_beyond_noise && change_percent(change) > percent;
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

static void add_to(struct change *change, int side, const struct stack_node *stack,
                   const struct weight *weight)
{
	change->weight[side] += stack_weight(stack, weight);
	change->samples[side] += stack->samples;
	change->squares += stack->squares;
	change->variance[side] += stack->variance;
}

static struct sum *sum_by_name(struct comparison *comparison, struct map *sums, int side,
                               const struct location *location)
{
	const char *name = comparison_name(comparison, side, location);
	const char *module = short_file_name(location->function->file);
	struct sum *sum = map_get_or_new(sums, key_of(name), location->function->is_kernel, sizeof(*sum));
	sum->row.name = name;
	sum->row.is_kernel = location->function->is_kernel;
	sum->is_in_several |= sum->modules[side] && strcmp(sum->modules[side], module);
	sum->modules[side] = module;
	sum->row.module = sum->is_in_several ? NULL : module;
	return sum;
}

static void add_side(struct comparison *comparison, struct map *sums, int side)
{
	struct map by_function = { 0 };
	vec_for_each(stack, &comparison->sides[side].profile->stacks) {
		if ((*stack)->origin->event != comparison->sides[side].event)
			continue;
		add_to(&comparison->whole, side, *stack, comparison->weight);
		for (const struct stack_node *node = *stack; node->caller; node = node->caller) {
			struct sum *sum = map_get(&by_function, key_of(node->location->function), 0);
			if (!sum) {
				sum = sum_by_name(comparison, sums, side, node->location);
				map_put(&by_function, key_of(node->location->function), 0, sum);
			}
			if (node == *stack)
				add_to(&sum->row.self, side, *stack, comparison->weight);
			if (sum->last_stack != *stack)
				add_to(&sum->row.total, side, *stack, comparison->weight);
			sum->last_stack = *stack;
		}
	}
	map_free(&by_function);
}

static double divisor(const struct comparison *comparison, int side)
{
	if (comparison->basis == BASIS_SECOND)
		return (double)MAX_OF(comparison->sides[side].overview->duration, 1) / (double)NS_PER_S;
	if (comparison->basis == BASIS_SHARE)
		return (double)MAX_OF(comparison->whole.weight[side], 1);
	return 1;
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
		                   divisor(comparison, side);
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
	                        divisor(comparison, AFTER) /
	                                (divisor(comparison, BEFORE) + divisor(comparison, AFTER)));
}

/*
 * A side with few samples understates its own variance, so both take it from what they have together. Where
 * all is exact, any change is real.
 */
static double p_value_of_heap(const struct comparison *comparison, const struct change *change)
{
	double variance = 0, weights = (double)change->weight[BEFORE] + (double)change->weight[AFTER];
	double per_unit = (change->variance[BEFORE] + change->variance[AFTER]) / fmax(weights, 1);
	double common = weights / (divisor(comparison, BEFORE) + divisor(comparison, AFTER));
	for (int side = 0; side < SIDE_COUNT; side++)
		variance += per_unit * common / divisor(comparison, side);
	double distance = fabs(change->amount[AFTER] - change->amount[BEFORE]);
	return variance > 0 ? erfc(distance / sqrt(2 * variance)) : !(distance > 0);
}

static void test_against_noise(const struct comparison *comparison, struct change *change)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		change->amount[side] = (double)change->weight[side] / divisor(comparison, side);
	if (comparison->weight->of_heap)
		change->p_value = p_value_of_heap(comparison, change);
	else if (comparison->weight->is_uneven)
		change->p_value = p_value_of_uneven(comparison, change);
	else
		change->p_value = p_value_of_samples(comparison, change);
	change->is_beyond_noise = change->p_value < comparison->p_limit;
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

static bool check_sides(const struct comparison *comparison, struct error *err)
{
	const struct compared_side *sides = comparison->sides;
	const struct event_info *before = &sides[BEFORE].event->info, *after = &sides[AFTER].event->info;
	if (strcmp(before->name, after->name))
		return error_set(
			err,
			"%s shows %s but %s shows %s, and those do not compare; record both with one -e, "
			"or pick an event of both with --event",
			sides[BEFORE].path, before->name, sides[AFTER].path, after->name);
	if (comparison->weight->counts_samples && comparison->basis != BASIS_SHARE &&
	    (before->frequency != after->frequency || before->period != after->period))
		return error_set(err,
		                 "the recordings were sampled at different rates, so their counts of samples "
		                 "do not compare; leave out --weight samples, or add --per share");
	return true;
}

bool comparison_make(struct comparison *comparison, struct error *err)
{
	if (!check_sides(comparison, err))
		return false;
	struct map sums = { 0 };
	for (int side = 0; side < SIDE_COUNT; side++)
		add_side(comparison, &sums, side);
	/* Bonferroni's correction: each function is tested twice, and the whole once. */
	comparison->p_limit = FALSE_ALARM_RATE / (double)(2 * sums.count + 1);
	test_against_noise(comparison, &comparison->whole);
	map_for_each(entry, &sums) {
		struct sum *sum = entry->value;
		test_against_noise(comparison, &sum->row.self);
		test_against_noise(comparison, &sum->row.total);
		vec_push(&comparison->functions, sum->row);
	}
	map_free_with_values(&sums);
	vec_sort(&comparison->functions, compare_functions);
	return true;
}

void comparison_free(struct comparison *comparison)
{
	vec_free(&comparison->functions);
	interner_free(&comparison->names);
}
