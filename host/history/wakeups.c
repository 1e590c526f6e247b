#include "host/history/wakeups.h"

#include <assert.h>

#include "host/history/activity.h"
#include "host/history/wait_kind.h"

static int compare_places(const void *left, const void *right)
{
	const struct wakeup_place *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: COMPARE(a->example->start, b->example->start);
}

static int compare_threads(const void *left, const void *right)
{
	const struct woken_thread *a = left, *b = right;
	return COMPARE(b->per_second, a->per_second) ?: COMPARE(a->thread->tid, b->thread->tid);
}

static uint64_t function_key(const struct shared_stack *stack)
{
	return stack && stack->caller ? key_of(stack->frame.location->function) : 0;
}

/* Stacks that differ only inside the kernel and the C library are one place. */
static size_t place_number(struct map *keys, struct map *numbers, const struct span *span)
{
	const struct waking *waking = &span->waking;
	const void *who = waking->thread ? (const void *)waking->thread->name.comm : waking->interrupt;
	const struct shared_stack *call = library_call(span->stack), *own = own_frame(span->stack);
	const void *waker = map_get_or_new(keys, waking->source, key_of(who), 1);
	const void *place = map_get_or_new(keys, key_of(own->caller), function_key(own), 1);
	place = map_get_or_new(keys, key_of(place), function_key(call), 1);
	return map_number(numbers, key_of(place), key_of(waker));
}

static bool is_our_doing(const struct history_thread *thread, const struct waking *waking)
{
	const struct whole_system *system = &thread->input->whole_system;
	return is_recorder(system, thread->pid) ||
	       (waking->thread && is_recorder(system, waking->thread->pid));
}

static void add_thread(struct wakeups *wakeups, const struct history_thread *thread)
{
	const struct history_input *input = thread->input;
	struct interval shown = interval_overlap((struct interval){ input->start, input->end }, input->shown);
	struct woken_thread woken = { .thread = thread };
	struct map keys = { 0 }, numbers = { 0 };
	vec_for_each(span, &thread->spans) {
		if (!span_state_is_blocked(span->state) || span->waking.source == WAKE_NEVER ||
		    !span->name.passes || span->end < shown.start || span->end >= shown.end)
			continue;
		if (is_our_doing(thread, &span->waking)) {
			wakeups->own_count++;
			continue;
		}
		size_t number = place_number(&keys, &numbers, span);
		if (number > woken.places.count)
			vec_push(&woken.places, (struct wakeup_place){ .example = span });
		assert(woken.places.items);
		struct wakeup_place *place = &woken.places.items[number - 1];
		place->has_several_wakers |= place->example->waking.thread != span->waking.thread;
		place->count++;
		woken.count++;
	}
	map_free_with_values(&keys);
	map_free(&numbers);
	if (!woken.count)
		return;
	vec_sort(&woken.places, compare_places);
	woken.per_second = (double)woken.count * (double)NS_PER_S / (double)interval_length(shown);
	wakeups->count += woken.count;
	wakeups->per_second += woken.per_second;
	vec_push(&wakeups->threads, woken);
}

struct wakeups wakeups_of(const struct history *history)
{
	struct wakeups wakeups = { 0 };
	vec_for_each(thread, &history->threads)
		if ((*thread)->tid)
			add_thread(&wakeups, *thread);
	vec_sort(&wakeups.threads, compare_threads);
	return wakeups;
}

void wakeups_free(struct wakeups *wakeups)
{
	vec_for_each(thread, &wakeups->threads)
		vec_free(&thread->places);
	vec_free(&wakeups->threads);
}
