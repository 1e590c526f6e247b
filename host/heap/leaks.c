#include "host/heap/leaks.h"

#include <math.h>

#define PARTS 8
#define LEAST_RISING_PARTS 3
#define LEAST_LATE_SHARE 0.125
#define STANDARD_ERRORS 3

static uint64_t length_of(const struct heap_process *process)
{
	return MAX_OF(process->end - MIN_OF(process->end, process->start), 1);
}

static void add_trend(struct heap_trend *sum, const struct heap_trend *part)
{
	if (!sum->example || part->example->live.bytes > sum->example->live.bytes)
		sum->example = part->example;
	heap_amount_add(&sum->live, &part->live);
	for (size_t i = 0; i <= TREND_STEPS; i++)
		sum->levels[i] = wrapping_sum(sum->levels[i], part->levels[i]);
}

static struct heap_trend trend_of(const struct heap_site *site)
{
	struct heap_trend trend = { site, .live = site->live };
	for (size_t i = 1; i < TREND_STEPS; i++)
		trend.levels[i] =
			heap_timeline_level(&site->growth, length_of(site->process) / TREND_STEPS * i);
	trend.levels[TREND_STEPS] = site->live.bytes;
	return trend;
}

/* A floor is the least that it holds from some time on, so what comes and goes does not raise it. */
static void judge(struct heap_trend *trend)
{
	const struct heap_process *process = trend->example->process;
	const size_t part = TREND_STEPS / PARTS, quarter = TREND_STEPS / 4;
	double floors[TREND_STEPS + 1], all = floors[TREND_STEPS] = (double)trend->live.bytes;
	for (size_t i = TREND_STEPS; i-- > 0;)
		floors[i] = fmin(floors[i + 1], (double)trend->levels[i]);
	size_t rising_parts = 0, first = quarter, settled = 0;
	for (size_t i = quarter; i < TREND_STEPS; i += part)
		rising_parts += floors[i + part] > floors[i];
	while (first < TREND_STEPS - quarter && floors[first + 1] <= floors[quarter])
		first++;
	while (floors[settled] < 0.9 * all && settled < TREND_STEPS)
		settled++;
	/* What came in the very last step may only be in use. */
	double growth = all - floors[first], lasting = floors[TREND_STEPS - 1] - floors[first];
	double late = floors[TREND_STEPS - 1] - floors[TREND_STEPS - 1 - quarter];
	double variance_per_byte = fmax(trend->live.variance, 0) / all;
	double seconds = (double)length_of(process) / NS_PER_S * (double)(TREND_STEPS - first) / TREND_STEPS;
	trend->rate = growth / seconds;
	trend->rate_error = sqrt(variance_per_byte * growth) / seconds;
	trend->settled_at = process->start + length_of(process) / TREND_STEPS * settled;
	if (rising_parts < LEAST_RISING_PARTS || late <= 0 || late < LEAST_LATE_SHARE * lasting)
		trend->verdict = TREND_SETTLED;
	else if (lasting < STANDARD_ERRORS * sqrt(variance_per_byte * all))
		trend->verdict = TREND_UNSURE;
	else
		trend->verdict = TREND_GROWING;
}

/* Equal for one chain of locations, in any thread. */
static uint32_t chain_number(struct map *numbers, const struct stack_node *stack)
{
	uint32_t number = 0;
	for (; stack->caller; stack = stack->caller)
		number = map_number(numbers, number, key_of(stack->location));
	return number;
}

static struct heap_trend *trend_at(trend_list *list, struct map *places, uint64_t key)
{
	uint32_t number = map_number(places, key, 0);
	if (number > list->count)
		vec_push(list, (struct heap_trend){ 0 });
	return &list->items[number - 1];
}

/* One call site may serve both a leak and a cache, and one leak may be spread thinly over many stacks. */
static void add_process(trend_list *out, const struct heap_process *process)
{
	trend_list stacks = { 0 }, rest = { 0 };
	struct map chains = { 0 }, stack_places = { 0 }, rest_places = { 0 };
	vec_for_each(site, &process->sites) {
		const struct heap_trend trend = trend_of(*site);
		add_trend(trend_at(&stacks, &stack_places, chain_number(&chains, (*site)->stack)), &trend);
	}
	vec_for_each(trend, &stacks) {
		if (trend->live.bytes <= 0)
			continue;
		trend->stack_count = 1;
		judge(trend);
		if (trend->verdict == TREND_GROWING) {
			vec_push(out, *trend);
			continue;
		}
		struct heap_trend *sum =
			trend_at(&rest, &rest_places, key_of(trend->example->stack->location));
		add_trend(sum, trend);
		sum->stack_count++;
	}
	vec_for_each(trend, &rest) {
		if (trend->live.bytes <= 0)
			continue;
		judge(trend);
		vec_push(out, *trend);
	}
	vec_free(&stacks);
	vec_free(&rest);
	map_free(&chains);
	map_free(&stack_places);
	map_free(&rest_places);
}

static int compare_trends(const void *left, const void *right)
{
	const struct heap_trend *a = left, *b = right;
	int order = COMPARE(a->verdict, b->verdict);
	if (!order && a->verdict != TREND_SETTLED)
		order = COMPARE(b->rate, a->rate);
	return order ?: COMPARE(b->live.bytes, a->live.bytes) ?: COMPARE(a->example->last_time, b->example->last_time);
}

trend_list heap_trends(const struct heap_ledger *ledger)
{
	trend_list trends = { 0 };
	vec_for_each(process, &ledger->processes)
		add_process(&trends, *process);
	vec_sort(&trends, compare_trends);
	return trends;
}
