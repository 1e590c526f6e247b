#include "host/history/call_causes.h"

#include <string.h>

void call_causes_free(struct call_causes *found)
{
	vec_free(&found->calls);
	causes_free(&found->own);
	causes_free(&found->traced);
	causes_free(&found->others);
}

static int compare_calls(const void *left, const void *right)
{
	const struct history_call *a = *(const struct history_call *const *)left,
				  *b = *(const struct history_call *const *)right;
	return COMPARE(history_call_duration(b), history_call_duration(a)) ?: COMPARE(a->start, b->start);
}

/* Both are merged, and each of `holes` lies in one of `whole`. The caller frees the result. */
static interval_list intervals_without(const interval_list *whole, const interval_list *holes)
{
	interval_list rest = { 0 };
	size_t next = 0;
	vec_for_each(interval, whole) {
		uint64_t start = interval->start;
		for (; next < holes->count && holes->items[next].start <= interval->end; next++) {
			vec_push(&rest, (struct interval){ start, holes->items[next].start });
			start = holes->items[next].end;
		}
		vec_push(&rest, (struct interval){ start, interval->end });
	}
	return rest;
}

static void find_causes_in(struct history *history, const struct history_input *input,
                           struct call_causes *found)
{
	struct map by_thread = { 0 };
	interval_list all = { 0 };
	vec_for_each(call, &found->calls) {
		if ((*call)->thread->input != input)
			continue;
		interval_list *own = map_get_or_new(&by_thread, key_of((*call)->thread), 0, sizeof(*own));
		vec_push(own, call_interval(*call));
		vec_push(&all, call_interval(*call));
	}
	intervals_merge(&all);
	AUTO_WAIT_TRACE struct wait_trace trace = { 0 };
	vec_for_each(thread, &history->threads) {
		if ((*thread)->input != input)
			continue;
		interval_list *own = map_get_or_new(&by_thread, key_of(*thread), 0, sizeof(*own));
		intervals_merge(own);
		share_out(history, *thread, own, causes_sink(&found->own));
		vec_for_each(interval, own) {
			found->ns += interval_length(*interval);
			wait_trace_add(&trace, *thread, *interval);
		}
		interval_list rest = intervals_without(&all, own);
		if ((*thread)->name.passes)
			share_out(history, *thread, &rest, causes_sink(&found->others));
		vec_free(&rest);
		vec_free(own);
	}
	wait_trace_share_out(&trace, history, causes_sink(&found->traced));
	vec_free(&all);
	map_free_with_values(&by_thread);
}

void call_causes_find(struct history *history, struct call_choice choice, struct call_causes *found)
{
	found->calls = choose_calls(history, NULL, choice);
	vec_sort(&found->calls, compare_calls);
	vec_for_each(call, &history->calls)
		found->all_calls += !strcmp(call->function, choice.function);
	vec_for_each(input, &history->inputs)
		find_causes_in(history, *input, found);
	causes_sort(&found->own);
	causes_sort(&found->traced);
	causes_sort(&found->others);
}
