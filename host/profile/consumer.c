#include "host/profile/consumer.h"

#include <assert.h>

static void feed_begin(void *context, const struct overview *overview)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (each->begin)
			each->begin(each->context, overview);
}

static bool feed_entry(void *context, const struct resolved_entry *entry, struct error *err)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (each->entry && !each->entry(each->context, entry, err))
			return false;
	return true;
}

static bool feed_event(void *context, const struct event *event, struct error *err)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (!consumer_give_event(each, event, err))
			return false;
	return true;
}

static bool feed_sample(void *context, const struct resolved_sample *sample, struct error *err)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (!consumer_give_sample(each, sample, err))
			return false;
	return true;
}

static bool feed_task(void *context, const struct entry *entry, const char *comm, struct error *err)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (each->task && !each->task(each->context, entry, comm, err))
			return false;
	return true;
}

static bool feed_loss(void *context, const struct entry *entry, struct error *err)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (each->loss && !each->loss(each->context, entry, err))
			return false;
	return true;
}

static void feed_gap(void *context)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (each->gap)
			each->gap(each->context);
}

static bool feed_finish(void *context, const struct overview *overview, struct error *err)
{
	const struct consumer_list *list = context;
	for (const struct consumer *each = list->items; each < list->items + list->count; each++)
		if (each->finish && !each->finish(each->context, overview, err))
			return false;
	return true;
}

struct consumer consumer_of_list(struct consumer_list *list)
{
	assert(list->count <= ARRAY_LEN(list->items));
	struct consumer all = {
		.context = list,
		.begin = feed_begin,
		.event = feed_event,
		.task = feed_task,
		.loss = feed_loss,
		.gap = feed_gap,
		.finish = feed_finish,
	};
	for (const struct consumer *each = list->items; each < list->items + list->count; each++) {
		/* The pipeline saves work for each of these that is NULL. */
		if (each->entry)
			all.entry = feed_entry;
		if (each->sample)
			all.sample = feed_sample;
		all.wants_unfiltered |= each->wants_unfiltered;
		all.wants_names = MAX_OF(all.wants_names, each->wants_names);
	}
	return all;
}
