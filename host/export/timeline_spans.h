/* What a recording's switches add to a timeline. */
#pragma once

#include "host/export/timeline.h"
#include "host/history/call_choice.h"
#include "host/history/span_list.h"

/*
 * After the last input. Adds the spans that the filters and `during` leave, drops the marks that `during`
 * does not, and names the processes whose main threads had no samples. The history must outlive the timeline.
 */
void timeline_add_history(struct timeline *timeline, const struct history *history,
                          struct call_choice during);

/* The part of a span that is shown. */
struct timeline_span {
	const struct span *whole;
	uint64_t start, end;
	bool is_followed; /* Its own end is shown, and another span starts there. */
	uint32_t stack;   /* Or NO_STACK. */
};

/* Set the first two, and zero the rest. */
struct span_reader {
	const struct timeline *timeline;
	const struct timeline_thread *thread;

	size_t run;
	struct span_room room;
	struct timeline_span span;
};

/* Valid until the next call. NULL after the last. */
const struct timeline_span *span_reader_next(struct span_reader *reader);

/* Each appends harmless text, or nothing if the span has no such thing. */
void describe_span_place(struct buffer *out, const struct timeline_span *span);
void describe_span_waker(struct buffer *out, const struct timeline_span *span);

/* The thread that ended the span, if the timeline shows both sides of that moment; otherwise NULL. */
const struct timeline_thread *shown_waker(const struct timeline *timeline,
                                          const struct timeline_thread *thread,
                                          const struct timeline_span *span);
/* How long its spans have it running between those times. */
uint64_t running_time(const struct timeline_thread *thread, struct interval interval);
