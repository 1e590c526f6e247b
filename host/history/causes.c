#include "host/history/causes.h"

#include <string.h>

#include "host/history/wait_kind.h"

/* The same for threads that differ only in their ids, as the short-lived do. */
static const void *place_of_taker(struct causes *causes, const struct taking *taking)
{
	const struct cpu_user *taker = taking->taker;
	uint64_t how =
		(uint64_t)(uint32_t)taker->priority << 32 | taker->kind << 1 | (taking->inverted != NULL);
	return map_get_or_new(&causes->takers, key_of(taker->name), how, 1);
}

/* A sample is taken in the timer's interrupt, and so just after the slice that it stands for. */
static struct interval with_interrupts_after(const struct share *share)
{
	struct interval interval = { share->time, share->time + share->ns };
	for (const struct cpu_slice *next;
	     (next = cpu_slice_at(share->thread->input->cpus, share->cpu, interval.end)) && next->interrupt;)
		interval.end = next->end;
	return interval;
}

static void add_taker_samples(struct causes *causes, struct cause *cause, const struct share *share)
{
	const struct cpu_user *taker = share->taking.taker;
	const struct history_thread *thread =
		taker->kind == USER_THREAD ? watched_thread_at(share->thread->input->cpus, taker->tid,
	                                                       share->time + share->ns / 2)
					   : NULL;
	size_t first = 0, past = thread ? samples_within(thread, with_interrupts_after(share), &first) : 0;
	for (size_t i = first; i < past; i++) {
		const struct shared_stack *stack = thread->samples.items[i].kind->stack,
					  *own = own_frame(stack);
		if (!own->caller)
			continue;
		uint64_t *count = map_get_or_new(&causes->by_taker_function, key_of(cause),
		                                 key_of(own->frame.location->function), sizeof(*count));
		if (++*count > cause->taker_samples) {
			cause->taker_samples = *count;
			cause->taker_stack = stack;
		}
	}
}

static void add_share(void *context, const struct share *share)
{
	struct causes *causes = context;
	const struct shared_stack *own = own_frame(share->stack);
	const void *place =
		share->taking.taker
			? place_of_taker(causes, &share->taking)
			: map_get_or_new(&causes->places, share->state,
	                                 own->caller ? key_of(own->frame.location->function) : 0, 1);
	struct cause *cause =
		map_get_or_new(&causes->by_key, key_of(share->name.comm), key_of(place), sizeof(*cause));
	if (!cause->comm) {
		*cause = (struct cause){ share->name.comm, share->thread, share->state, .stack = share->stack,
			                 .taking = share->taking };
		vec_push(&causes->list, cause);
	}
	if (cause->thread != share->thread)
		cause->thread = NULL;
	if (share->taking.taker) {
		cause->has_several_takers |= cause->taking.taker->tid != share->taking.taker->tid;
		if (cause->taking.host != share->taking.host)
			cause->taking.host = NULL;
		add_taker_samples(causes, cause, share);
	}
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
	map_free_with_values(&causes->takers);
	map_free_with_values(&causes->by_callers);
	map_free_with_values(&causes->by_taker_function);
}

struct awaited {
	const struct history_thread *thread;
	interval_list intervals;
	VEC(const struct cpu_user *) waiters; /* For each interval: who waited for its lock, or NULL. */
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
	bool holds_lock = chain->length && chain->waits[chain->length - 1]->state == SPAN_LOCK;
	vec_push(&awaited->waiters, holds_lock ? cpu_user_near(chain->origin, chain->waits[0]) : NULL);
	awaited->ns += ns;
	if (ns > awaited->longest) {
		awaited->longest = ns;
		awaited->chain = *chain;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_WAKER_CHAIN deep.
static void follow_wakers(struct wait_trace *trace, const struct history_thread *thread,
                          struct interval interval, struct chain *chain)
{
	struct interval part;
	for_each_span_in(span, part, thread, interval) {
		/* A journal's or a work queue's waits say less than the call that needed it, such as fsync.
		 */
		if (chain->length && span_state_is_blocked(span->state) &&
		    is_of_kernel_thread(chain->waits[chain->length - 1]->waking.stack)) {
			chain->length--;
			charge_to(trace,
			          chain->length ? chain->waits[chain->length - 1]->waking.thread
			                        : chain->origin,
			          part, chain);
			chain->length++;
			continue;
		}
		struct interval theirs = { 0 };
		if (span->waking.thread)
			theirs = interval_overlap(part, thread_lifetime(span->waking.thread));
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
	assert(!thread->packed.count);
	struct chain chain = { .origin = thread };
	if (thread->input->has_switches)
		follow_wakers(trace, thread, interval, &chain);
	else
		charge_to(trace, thread, interval, &chain);
}

void wait_trace_share_out(const struct wait_trace *trace, struct history *history, struct share_sink sink)
{
	vec_for_each(awaited, &trace->threads)
		share_out_with_takers(history, (*awaited)->thread, &(*awaited)->intervals,
		                      (*awaited)->waiters.items, sink);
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
	vec_for_each(awaited, &trace->threads) {
		vec_free(&(*awaited)->intervals);
		vec_free(&(*awaited)->waiters);
	}
	vec_free(&trace->threads);
	map_free_with_values(&trace->by_thread);
}
