#include "host/export/ticks.h"

#include <assert.h>
#include <inttypes.h>

/* However uneven the weights, there are at most about this many more ticks than samples. */
#define MOST_EXTRA_TICKS 200000

/* A stretch of time has a tick each millisecond, or more if there would be fewer than this in all. */
#define FEWEST_TICKS_OF_TIME 1000

static int compare_weights(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median weight, unless that would give too many ticks. Waits are too uneven to have a usual one. */
static uint64_t weight_of_tick(const struct timeline *timeline, const struct event *event)
{
	VEC(uint64_t) weights = { 0 };
	double total = 0;
	size_t count = 0;
	vec_for_each(thread, &timeline->threads) {
		struct sample_reader reader = sample_reader_of(&(*thread)->samples);
		for (const struct timeline_sample *sample; (sample = sample_reader_next(&reader));) {
			if (sample->event != event || !sample->weight)
				continue;
			if (!timeline->weight->is_of_spans)
				vec_push(&weights, sample->weight);
			count++;
			total += (double)sample->weight;
		}
	}
	vec_sort(&weights, compare_weights);
	uint64_t usual = weights.count ? weights.items[weights.count / 2] : 1;
	if (timeline->weight->is_of_spans)
		usual = (uint64_t)MIN_OF(total / FEWEST_TICKS_OF_TIME + 1, (double)NS_PER_MS);
	uint64_t least = (uint64_t)(total / (double)(count + MOST_EXTRA_TICKS));
	vec_free(&weights);
	return MAX_OF(usual, least);
}

static uint64_t sampling_interval(const struct event *event)
{
	if (event && event->info.frequency)
		return MAX_OF(NS_PER_S / event->info.frequency, 1);
	if (event && event_is_clock(event) && event->info.period)
		return event->info.period;
	return NS_PER_MS;
}

struct tick_scale tick_scale_of(const struct timeline *timeline)
{
	const struct event *event = timeline->shown;
	const struct unit *unit = weight_unit(event, timeline->weight);
	struct tick_scale scale = { .event = event, .weight = 1, .interval = sampling_interval(event) };
	if (unit != &unit_samples)
		scale.weight = weight_of_tick(timeline, event);
	if (unit == &unit_nanoseconds)
		scale.interval = scale.weight;
	return scale;
}

char *tick_title(const struct timeline *timeline, const struct tick_scale *scale)
{
	AUTO_FREE char *title = timeline_title(timeline);
	const struct unit *unit = weight_unit(scale->event, timeline->weight);
	if (unit == &unit_samples)
		return pointer_take(&title);
	return must_asprintf("%s, 1 sample = %" PRIu64 " %s", title, scale->weight, unit->symbol);
}

/* `room` is the weight that the last tick still has to spare. */
static uint64_t count_ticks(uint64_t weight, uint64_t weight_per_tick, uint64_t *room)
{
	assert(weight_per_tick > 0);
	uint64_t rest = weight % weight_per_tick;
	bool overflows = rest > *room;
	if (overflows)
		*room = weight_per_tick - (rest - *room);
	else
		*room -= rest;
	return weight / weight_per_tick + overflows;
}

void give_ticks(const struct timeline_thread *thread, const struct tick_scale *scale,
                void (*take)(void *context, struct tick tick), void *context)
{
	uint64_t room = scale->weight / 2, previous = 0;
	struct sample_reader reader = sample_reader_of(&thread->samples);
	for (const struct timeline_sample *sample; (sample = sample_reader_next(&reader));) {
		uint64_t count =
			sample->event == scale->event ? count_ticks(sample->weight, scale->weight, &room) : 0;
		if (!count)
			continue;
		/* A weight builds up before its sample, so the ticks lead up to that; but they fill a
		 * stretch. */
		uint64_t start = MAX_OF(sample->time, previous),
			 end = MAX_OF(sample->time + sample->duration, start);
		uint64_t step, first;
		if (sample->duration) {
			step = (end - start) / count;
			first = start + step / 2;
		} else {
			step = MIN_OF(scale->interval, (end - previous) / count);
			first = end - (count - 1) * step;
		}
		for (uint64_t i = 0; i < count; i++)
			take(context,
			     (struct tick){ first + i * step, sample->cpu_time / count, sample->stack });
		previous = end;
	}
}
