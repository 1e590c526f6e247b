#include "host/perf_data/perf_order.h"

/* For input that marks no rounds. */
#define MAX_HELD_BYTES (256 * MIB)
/* A record is read long after it was put in order. Its registers and innermost frames lie in this much. */
#define PREFETCHED_SIZE 1536
#define CACHE_LINE 64

static size_t cost_of(const struct timed_record *record)
{
	return sizeof(*record) + (record->is_copy ? record->size : 0U);
}

static void discard(struct perf_order *order, struct timed_record *record)
{
	order->held_bytes -= cost_of(record);
	if (record->is_copy)
		free((void *)record->body);
}

static int compare_records(const void *left, const void *right)
{
	const struct timed_record *a = left, *b = right;
	return COMPARE(a->time, b->time) ?: COMPARE(a->sequence, b->sequence);
}

static void sort(struct perf_order *order)
{
	if (order->unsorted_count)
		vec_sort(&order->held, compare_records);
	order->unsorted_count = 0;
}

static void prefetch(const struct timed_record *record)
{
	for (size_t offset = 0; offset < MIN_OF((size_t)record->size, PREFETCHED_SIZE); offset += CACHE_LINE)
		__builtin_prefetch(record->body + offset);
	__builtin_prefetch(record->body + record->size - 1); /* How much of the stack was copied. */
}

static bool release(struct perf_order *order, size_t count, struct error *err)
{
	if (!count)
		return true;
	struct timed_record *records = order->held.items;
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count)
			prefetch(&records[i + 1]);
		if (!order->take(order->context, &records[i], err))
			return false;
	}
	for (size_t i = 0; i < count; i++)
		discard(order, &records[i]);
	order->held.count -= count;
	memmove(records, records + count, order->held.count * sizeof(*records));
	return true;
}

bool perf_order_add(struct perf_order *order, const struct perf_record *record, struct perf_event *event,
                    bool is_lasting, struct error *err)
{
	/* A record without a time stays behind the one before it. */
	perf_record_time(event, record, &order->last_time);
	const struct cursor *body = &record->body;
	const struct timed_record timed = {
		.time = order->last_time,
		.sequence = order->sequence++,
		.event = event,
		.body = is_lasting ? body->data : must_memdup(body->data, body->size),
		.type = record->type,
		.misc = record->misc,
		.size = (uint16_t)body->size,
		.is_copy = !is_lasting,
	};
	vec_push(&order->held, timed);
	order->unsorted_count++;
	order->held_bytes += cost_of(&timed);
	order->newest = MAX_OF(order->newest, timed.time);
	if (order->held_bytes <= MAX_HELD_BYTES)
		return true;
	sort(order);
	order->count_for_next_try = 0;
	return release(order, order->held.count / 2, err);
}

bool perf_order_end_round(struct perf_order *order, struct error *err)
{
	uint64_t limit = order->newest_of_last_round;
	order->newest_of_last_round = order->newest;
	if (!limit || order->held.count < order->count_for_next_try)
		return true;
	sort(order);
	size_t due = vec_count_up_to(&order->held, time, limit), ready = 0;
	while (ready < due && !order->must_wait(order->context, &order->held.items[ready]))
		ready++;
	order->count_for_next_try = ready < due ? 2 * (order->held.count - ready) : 0;
	return release(order, ready, err);
}

bool perf_order_finish(struct perf_order *order, struct error *err)
{
	sort(order);
	return release(order, order->held.count, err);
}

void perf_order_free(struct perf_order *order)
{
	vec_for_each(record, &order->held)
		discard(order, record);
	vec_free(&order->held);
}
