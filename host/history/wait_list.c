#include "host/history/wait_list.h"

#include "host/history/wait_kind.h"

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	if (wait_length(a) != wait_length(b))
		return COMPARE(wait_length(b), wait_length(a));
	return COMPARE(a->span->start, b->span->start) ?: COMPARE(a->thread->tid, b->thread->tid);
}

static void add_waits(struct wait_list *list, struct map *seen, const struct history_thread *thread,
                      struct interval interval, uint64_t min)
{
	struct interval part;
	for_each_span_in(span, part, thread, interval) {
		const struct wait wait = { thread, span };
		if (span->state == SPAN_RUNNING || !span->name.passes || !interval_length(part) ||
		    wait_length(&wait) < min || (seen && map_get(seen, key_of(span), 0)))
			continue;
		if (seen)
			map_put(seen, key_of(span), 0, list);
		vec_push(&list->waits, wait);
		list->ns += wait_length(&wait);
	}
}

/* Of a whole system, most waits are for work. Of a program, those may matter, once the thread has run. */
static bool is_idle(const struct wait *wait)
{
	const struct history_input *input = wait->thread->input;
	if (filter_chooses_threads(input->filter))
		return false;
	if (input->whole_system.cpu_count)
		return is_idle_wait(wait->span->state, wait->span->stack);
	return span_state_is_blocked(wait->span->state) && wait->thread->spans.count == 1;
}

/* Unless there is nothing else. */
static void drop_idle_waits(struct wait_list *list)
{
	size_t kept = 0;
	vec_for_each(wait, &list->waits)
		if (!is_idle(wait))
			list->waits.items[kept++] = *wait;
	list->idle_count = kept ? list->waits.count - kept : 0;
	list->waits.count -= list->idle_count;
}

void wait_list_fill(const struct history *history, struct wait_choice choice, struct wait_list *list)
{
	if (choice.during.function) {
		struct map seen = { 0 }; /* Recursive calls share their waits. */
		call_list calls = choose_calls(history, NULL, choice.during);
		vec_for_each(call, &calls)
			add_waits(list, &seen, (*call)->thread, call_interval(*call), choice.min);
		vec_free(&calls);
		map_free(&seen);
	} else {
		vec_for_each(thread, &history->threads)
			add_waits(list, NULL, *thread, (*thread)->input->shown, choice.min);
	}
	vec_sort(&list->waits, compare_waits);
	list->count = list->waits.count;
	if (list->drops_idle_waits && list->count > choice.limit && !choice.during.function)
		drop_idle_waits(list);
	list->waits.count = MIN_OF(list->waits.count, choice.limit);
}

struct chain wait_explain(struct history *history, const struct wait *wait, struct causes *causes)
{
	AUTO_WAIT_TRACE struct wait_trace trace = { 0 };
	wait_trace_add(&trace, wait->thread, span_interval(wait->span));
	struct chain chain = wait_trace_main_chain(&trace);
	bool has_lane =
		wait->span->state == SPAN_RUNNABLE && cpu_lane_of(wait->thread->input->cpus, wait->span->cpu);
	if (trace.threads.count > 1 || chain.length || has_lane)
		wait_trace_share_out(&trace, history, causes_sink(causes));
	causes_sort(causes);
	if (!chain.length)
		chain = (struct chain){ { wait->span },
			                span_state_is_blocked(wait->span->state),
			                wait->thread };
	return chain;
}
