/* Keeps and reads a thread's spans. */
#pragma once

#include "host/history/history.h"

/* The span's start is left out: it is the end of the one before. */
struct packed_span span_pack(struct history *history, const struct span *span);
struct span span_unpack(const struct packed_spans *spans, size_t index);
/* Moves them all from `packed` to `spans`. */
void spans_unpack(struct history_thread *thread);

/* From the start of its first span to the end of its last. Zeroed if it has none. */
struct interval thread_lifetime(const struct history_thread *thread);

/* Holds a span while it is unpacked. */
struct span_room {
	struct span span;
	size_t index;
};

/* The first that ends after `time`, or NULL. */
const struct span *span_at(const struct history_thread *thread, uint64_t time, struct span_room *room);
/* Or NULL. `span` is from one of these two. If that is packed, the next takes its place. */
const struct span *span_after(const struct history_thread *thread, const struct span *span);

/* `part` is the span within the interval. A packed span is valid for one turn of the loop. */
#define for_each_span_in(span, part, thread, interval)                                                       \
	for (const struct span *span = span_at(thread, (interval).start, &(struct span_room){ 0 });          \
	     (span) && (span)->start < (interval).end &&                                                     \
	     ((part) = interval_overlap(span_interval(span), interval), true);                               \
	     (span) = span_after(thread, span))
