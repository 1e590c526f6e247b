#include "host/history/causes.h"

#include <string.h>

#include "host/history/wait_kind.h"

static void add_share(void *context, const struct share *share)
{
	struct causes *causes = context;
	const struct shared_stack *own = own_frame(share->stack);
	const void *place = map_get_or_new(&causes->places, share->state,
	                                   own->caller ? key_of(own->frame.location->function) : 0, 1);
	struct cause *cause =
		map_get_or_new(&causes->by_key, key_of(share->name.comm), key_of(place), sizeof(*cause));
	if (!cause->comm) {
		*cause = (struct cause){ share->name.comm, share->thread, share->state,
			                 .stack = share->stack };
		vec_push(&causes->list, cause);
	}
	if (cause->thread != share->thread)
		cause->thread = NULL;
	cause->ns += share->ns;
	causes->ns += share->ns;
	causes->by_state[share->state] += share->ns;
	uint64_t *under_callers = map_get_or_new(&causes->by_callers, key_of(cause), key_of(own->caller),
	                                         sizeof(*under_callers));
	*under_callers += share->ns;
	if (*under_callers > cause->stack_ns) {
		cause->stack_ns = *under_callers;
		cause->stack = share->stack;
	}
}

struct share_sink causes_sink(struct causes *causes)
{
	return (struct share_sink){ add_share, causes };
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;
	if (a->ns != b->ns)
		return COMPARE(b->ns, a->ns);
	return strcmp(a->comm, b->comm) ?: COMPARE(a->state, b->state);
}

void causes_sort(struct causes *causes)
{
	vec_sort(&causes->list, compare_causes);
}

void causes_free(struct causes *causes)
{
	vec_free(&causes->list);
	map_free_with_values(&causes->by_key);
	map_free_with_values(&causes->places);
	map_free_with_values(&causes->by_callers);
}

struct awaited {
	const struct history_thread *thread;
	interval_list intervals;
	uint64_t ns, longest;
	struct chain chain; /* That led to the longest interval. */
};

static void charge_to(struct wait_trace *trace, const struct history_thread *thread, struct interval interval,
                      const struct chain *chain)
{
	uint64_t ns = interval_length(interval);
	if (!ns)
		return;
	struct awaited *awaited = map_get_or_new(&trace->by_thread, key_of(thread), 0, sizeof(*awaited));
	if (!awaited->thread)
		vec_push(&trace->threads, awaited);
	awaited->thread = thread;
	vec_push(&awaited->intervals, interval);
	awaited->ns += ns;
	if (ns > awaited->longest) {
		awaited->longest = ns;
		awaited->chain = *chain;
	}
}

static struct interval lifetime(const struct history_thread *thread)
{
	if (!thread || !thread->spans.count)
		return (struct interval){ 0 };
	return (struct interval){ thread->spans.items[0].start,
		                  thread->spans.items[thread->spans.count - 1].end };
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_WAKER_CHAIN deep.
static void follow_wakers(struct wait_trace *trace, const struct history_thread *thread,
                          struct interval interval, struct chain *chain)
{
	struct interval part;
	for_each_span_in(span, part, thread, interval) {
		struct interval theirs = interval_overlap(part, lifetime(span->waking.thread));
		if (!interval_length(theirs) || chain->length == MAX_WAKER_CHAIN) {
			charge_to(trace, thread, part, chain);
			continue;
		}
		charge_to(trace, thread, (struct interval){ part.start, theirs.start }, chain);
		charge_to(trace, thread, (struct interval){ theirs.end, part.end }, chain);
		chain->waits[chain->length++] = span;
		follow_wakers(trace, span->waking.thread, theirs, chain);
		chain->length--;
	}
}

void wait_trace_add(struct wait_trace *trace, const struct history_thread *thread, struct interval interval)
{
	struct chain chain = { 0 };
	if (thread->input->has_switches)
		follow_wakers(trace, thread, interval, &chain);
	else
		charge_to(trace, thread, interval, &chain);
}

void wait_trace_share_out(const struct wait_trace *trace, struct history *history, struct share_sink sink)
{
	vec_for_each(awaited, &trace->threads)
		share_out(history, (*awaited)->thread, &(*awaited)->intervals, sink);
}

struct chain wait_trace_main_chain(const struct wait_trace *trace)
{
	const struct awaited *main = NULL;
	vec_for_each(awaited, &trace->threads)
		if (!main || (*awaited)->ns > main->ns)
			main = *awaited;
	return main ? main->chain : (struct chain){ 0 };
}

void wait_trace_free(struct wait_trace *trace)
{
	vec_for_each(awaited, &trace->threads)
		vec_free(&(*awaited)->intervals);
	vec_free(&trace->threads);
	map_free_with_values(&trace->by_thread);
}
