#include "host/history/span_list.h"

static bool are_of_one_kind(const struct span *a, const struct span *b)
{
	return a->state == b->state && a->met_sample_loss == b->met_sample_loss &&
	       a->was_under_way == b->was_under_way && a->was_woken_early == b->was_woken_early &&
	       a->cpu == b->cpu && a->name.comm == b->name.comm && a->name.passes == b->name.passes &&
	       a->stack == b->stack && a->waking.source == b->waking.source &&
	       a->waking.cpu == b->waking.cpu && a->waking.interrupt == b->waking.interrupt &&
	       a->waking.thread == b->waking.thread && a->waking.stack == b->waking.stack;
}

static uint64_t hash_of_kind(const struct span *span)
{
	const uint64_t parts[] = { key_of(span->stack),
		                   key_of(span->name.comm),
		                   key_of(span->waking.thread),
		                   key_of(span->waking.stack),
		                   (uint64_t)span->cpu << 32 | span->waking.cpu,
		                   span->state };
	uint64_t hash = 0;
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		hash = (hash ^ hash >> 32 ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash;
}

struct packed_span span_pack(struct history *history, const struct span *span)
{
	uint64_t hash = hash_of_kind(span), attempt = 0;
	struct span *kind;
	while ((kind = map_get(&history->span_kinds, hash, attempt)) && !are_of_one_kind(kind, span))
		attempt++;
	if (!kind) {
		kind = must_memdup(span, sizeof(*span));
		map_put(&history->span_kinds, hash, attempt, kind);
	}
	return (struct packed_span){ span->end, kind };
}

struct span span_unpack(const struct packed_spans *spans, size_t index)
{
	assert(index < spans->count);
	struct span span = *spans->items[index].kind;
	span.start = index ? spans->items[index - 1].end : spans->start;
	span.end = spans->items[index].end;
	return span;
}

void spans_unpack(struct history_thread *thread)
{
	for (size_t i = 0; i < thread->packed.count; i++)
		vec_push(&thread->spans, span_unpack(&thread->packed, i));
	vec_free(&thread->packed);
}

struct interval thread_lifetime(const struct history_thread *thread)
{
	const struct packed_spans *packed = &thread->packed;
	if (packed->count)
		return (struct interval){ packed->start, packed->items[packed->count - 1].end };
	if (!thread->spans.count)
		return (struct interval){ 0 };
	return (struct interval){ thread->spans.items[0].start,
		                  thread->spans.items[thread->spans.count - 1].end };
}

static const struct span *unpack_into(struct span_room *room, const struct packed_spans *spans, size_t index)
{
	if (index == spans->count)
		return NULL;
	*room = (struct span_room){ span_unpack(spans, index), index };
	return &room->span;
}

const struct span *span_at(const struct history_thread *thread, uint64_t time, struct span_room *room)
{
	if (thread->packed.count)
		return unpack_into(room, &thread->packed, vec_count_up_to(&thread->packed, end, time));
	size_t index = vec_count_up_to(&thread->spans, end, time);
	return index < thread->spans.count ? &thread->spans.items[index] : NULL;
}

const struct span *span_after(const struct history_thread *thread, const struct span *span)
{
	if (!thread->packed.count)
		return span + 1 < thread->spans.items + thread->spans.count ? span + 1 : NULL;
	struct span_room *room = (struct span_room *)span;
	return unpack_into(room, &thread->packed, room->index + 1);
}
